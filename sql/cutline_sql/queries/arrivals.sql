-- How many of each day's outcomes became known on each later day, by class.
SELECT
    day, known_on, seen,
    count(CASE WHEN label = 1 THEN 1 END) AS positives,
    count(CASE WHEN label = 0 THEN 1 END) AS negatives
FROM {rows}
WHERE label >= 0
GROUP BY day, known_on, seen
