-- Each row with its inward score, its bin, its final label and its costs. The policy cuts decider,
-- which is the same score unless the bins are a challenger's.
SELECT
    *,
    -- The nearest edge, or the one before it. Comparing with the edge itself keeps counts exact.
    CASE
        WHEN score < $lowest THEN CAST('-Infinity' AS DOUBLE)
        WHEN score >= $highest THEN $highest
        WHEN score >= nearest / per THEN nearest / per
        ELSE (nearest - 1) / per
    END AS edge
FROM (
    SELECT *, floor(score * per + 0.5) AS nearest
    FROM (
        SELECT *, {per} AS per
        FROM (
            SELECT
                day,{also}
                {segment} AS segment,
                {cut} AS cut,
                {decision} AS decision,
                {score} * $sign AS score,
                {decider} * $decider_sign AS decider,
                CASE WHEN label IS NULL THEN $silence WHEN label >= 0 THEN label END AS label,
                {weight} AS weight,
                {cost_fn} AS cost_fn, {cost_fp} AS cost_fp, {cost_tp} AS cost_tp, {cost_tn} AS cost_tn
            FROM {rows}
        )
    )
)
