-- The days with a prediction that one of these outcomes counts for.
SELECT DISTINCT p.day
FROM ({outcomes}) AS o
JOIN ({scores}) AS p ON o.id = p.id AND {also}
