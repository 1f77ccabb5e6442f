-- What each bin cost over some days if flagged and if passed, at each day's own costs.
SELECT edge, sum(cost_tp + cost_fp) AS if_flagged, sum(cost_fn + cost_tn) AS if_passed
FROM day_bins
WHERE model = $model AND segment = $segment AND labelled > 0
    AND day >= $first AND day IN (SELECT unnest($days))
GROUP BY edge
ORDER BY edge
