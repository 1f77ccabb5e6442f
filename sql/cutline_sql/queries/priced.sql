-- Rows or groups with what they cost if flagged and if passed. No label, no cost.
SELECT *, weight_squares * stake * stake AS squares, least(if_flagged, if_passed) AS cost_floor
FROM (
    SELECT
        *,
        weight * CASE label WHEN 1 THEN cost_tp WHEN 0 THEN cost_fp ELSE 0 END AS if_flagged,
        weight * CASE label WHEN 1 THEN cost_fn WHEN 0 THEN cost_tn ELSE 0 END AS if_passed,
        CASE label WHEN 1 THEN cost_fn - cost_tp ELSE cost_fp - cost_tn END AS stake
    FROM ({groups})
)
