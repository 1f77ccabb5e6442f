-- One segment's histogram summed over some days.
SELECT edge, CAST(sum(COLUMNS(* EXCLUDE (model, segment, day, edge))) AS DOUBLE)
FROM day_bins
WHERE model = $model AND segment = $segment
    AND day BETWEEN $first AND $last AND day IN (SELECT unnest($days))
GROUP BY edge
ORDER BY edge
