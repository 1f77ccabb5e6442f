-- Each day's predictions, those with a readable outcome, and the outcome rows that joined them.
SELECT
    day,
    count(*) AS rows,
    count(CASE WHEN label >= 0 THEN 1 END) AS outcomes,
    CAST(sum(matches) AS BIGINT) AS matches
FROM joined
GROUP BY day
ORDER BY day
