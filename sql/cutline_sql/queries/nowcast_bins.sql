-- One segment's young days as tonight's advice saw them, followed by the doubt in their scaling.
SELECT * EXCLUDE (model, segment)
FROM nowcast_bins
WHERE model = $model AND segment = $segment
ORDER BY edge
