-- The predictions whose id has a positive outcome.
SELECT * FROM ({scores}) AS p WHERE id IN (SELECT id FROM ({outcomes}) AS o WHERE label = 1)
