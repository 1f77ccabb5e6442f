-- How many outcomes have an id that has never been scored.
SELECT count(*) AS waiting
FROM ({outcomes}) AS o
ANTI JOIN ({scores}) AS p ON o.id = p.id
