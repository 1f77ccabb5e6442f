-- What one cut saved on another over some days. A bin goes with its mean score.
SELECT sum(
    (cost_fn + cost_tn - cost_tp - cost_fp)
    * (CAST(score_sum >= $cut * weight AS INTEGER) - CAST(score_sum >= $previous * weight AS INTEGER))
) AS saving
FROM day_bins
WHERE model = $model AND segment = $segment AND day >= $first AND day IN (SELECT unnest($days))
