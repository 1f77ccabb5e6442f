-- Rows that share a bin, an outcome and every policy's action, as one group.
SELECT
    day, segment, edge, label, rule, action, learnt, held_out, flagged_naive, flagged_bayes,
    sum(rows) AS rows,
    sum(weight) AS weight,
    sum(weight_squares) AS weight_squares,
    sum(score_sum) AS score_sum,
    {sums}
FROM ({rows})
GROUP BY day, segment, edge, label, rule, action, learnt, held_out, flagged_naive, flagged_bayes
