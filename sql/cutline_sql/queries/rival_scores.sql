-- Each day's distinct rows, and how many would give way to a different one with the same id.
SELECT day, CAST(sum(versions) AS BIGINT) AS rows, CAST(sum(versions - 1) AS BIGINT) AS rivals
FROM (SELECT day, count(DISTINCT {differing}) AS versions FROM ({scores}) GROUP BY day, id)
GROUP BY day
ORDER BY day
