-- The reporting triangle of some segments on some days.
SELECT * EXCLUDE (model)
FROM day_reports
WHERE model = $model AND day IN (SELECT unnest($days)) AND segment IN (SELECT unnest($segments))
