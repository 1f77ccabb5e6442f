-- How many of each day's positives became known on each later day.
SELECT day, known_on, seen, count(*) AS positives
FROM {rows}
WHERE label = 1
GROUP BY day, known_on, seen
