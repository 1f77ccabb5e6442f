-- The histograms of some segments on some days.
SELECT * EXCLUDE (model, flagged, reviewed, flagged_miss, flagged_alarm, reviewed_miss)
FROM day_bins
WHERE model = $model AND day IN (SELECT unnest($days)) AND segment IN (SELECT unnest($segments))
