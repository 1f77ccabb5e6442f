-- How many of each day's rows have each value in the decision column.
SELECT day, coalesce({decision}, '') AS action, count(*) AS rows
FROM {rows}
GROUP BY 1, 2
