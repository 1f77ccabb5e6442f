-- Positives by day, segment, bin and when they were reported, and the rows that have no outcome.
SELECT
    day, segment, edge,
    CASE WHEN label = 1 THEN known_on END AS known_on,
    CASE WHEN label = 1 THEN seen END AS seen,
    CAST(sum(rows) AS BIGINT) AS rows,
    sum(weight) AS weight,
    sum(weight_squares) AS weight_squares,
    sum(weight * cost_fn) AS cost_fn,
    sum(weight * cost_tp) AS cost_tp,
    sum(weight_squares * (cost_fn - cost_tp) * (cost_fn - cost_tp)) AS miss_squares,
    sum(weight * cost_fp) AS cost_fp,
    sum(weight * cost_tn) AS cost_tn,
    sum(weight_squares * (cost_fp - cost_tn) * (cost_fp - cost_tn)) AS alarm_squares
FROM ({decided})
WHERE coalesce(label, 1) = 1 AND learnt
GROUP BY 1, 2, 3, 4, 5
