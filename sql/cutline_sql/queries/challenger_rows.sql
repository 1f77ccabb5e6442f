-- How many of each day's rows have each challenger's score.
SELECT score, day, CAST(sum(rows) AS BIGINT) AS rows
FROM challenger_bins
WHERE model = $model AND segment = $all AND NOT paired
GROUP BY score, day
ORDER BY day
