-- Some days' positives by bin and run. A day with no triangle had them all in one run.
SELECT segment, day, edge, seen, rows
FROM day_reports
WHERE model = $model AND day IN (SELECT unnest($days)) AND seen IS NOT NULL
UNION ALL
SELECT segment, day, edge, seen, positives
FROM day_bins
JOIN (
    SELECT model, day, min(seen) AS seen FROM day_arrivals WHERE positives > 0 GROUP BY ALL
) USING (model, day)
ANTI JOIN day_reports USING (model, day)
WHERE model = $model AND day IN (SELECT unnest($days)) AND positives > 0
