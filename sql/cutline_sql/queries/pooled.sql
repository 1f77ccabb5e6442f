-- Rows that cost the same, pooled before pricing: faster, and free of rounding in long sums.
SELECT
    day, segment, edge, label, rule, action, learnt, held_out, flagged_naive, flagged_bayes,
    $cost_fn AS cost_fn, $cost_fp AS cost_fp, $cost_tp AS cost_tp, $cost_tn AS cost_tn,
    sum(rows) AS rows,
    sum(weight) AS weight,
    sum(weight_squares) AS weight_squares,
    sum(score_sum) AS score_sum
FROM ({decided})
GROUP BY day, segment, edge, label, rule, action, learnt, held_out, flagged_naive, flagged_bayes
