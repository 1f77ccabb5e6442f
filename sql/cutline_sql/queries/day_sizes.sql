-- Each day's predictions, and the outcome rows that joined them.
SELECT day, count(*) AS rows, CAST(sum(matches) AS BIGINT) AS matches
FROM {rows}
GROUP BY day
