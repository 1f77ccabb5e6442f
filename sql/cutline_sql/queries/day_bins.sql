-- The histograms of some segments on some days.
SELECT * EXCLUDE (model)
FROM day_bins
WHERE model = $model AND day IN (SELECT unnest($days)) AND segment IN (SELECT unnest($segments))
