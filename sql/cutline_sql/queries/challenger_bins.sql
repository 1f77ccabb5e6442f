-- A challenger's histograms on some days, and beside them the model's own on the same rows.
WITH stored AS (
    SELECT * EXCLUDE (model, score)
    FROM challenger_bins
    WHERE model = $model AND score = $score AND day IN (SELECT unnest($days))
)
FROM stored
UNION ALL BY NAME
SELECT * EXCLUDE (model), TRUE AS paired
FROM day_bins
SEMI JOIN (FROM stored WHERE NOT paired) USING (segment, day)
ANTI JOIN (FROM stored WHERE paired) USING (day)
WHERE model = $model AND day IN (SELECT unnest($days))
ORDER BY day, edge
