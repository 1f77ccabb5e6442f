-- How many of each day's outcomes became known on each later day, by class.
SELECT
    day, known_on, seen,
    CAST(sum(CASE WHEN label = 1 THEN {size} ELSE 0 END) AS BIGINT) AS positives,
    CAST(sum(CASE WHEN label = 0 THEN {size} ELSE 0 END) AS BIGINT) AS negatives
FROM {rows}
WHERE label >= 0
GROUP BY day, known_on, seen
