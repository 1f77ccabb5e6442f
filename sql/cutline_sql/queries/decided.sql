-- Each row with its decisions, in the shape of a group of one.
SELECT
    day, segment, edge, label, cost_fn, cost_fp, cost_tp, cost_tn,
    score >= $cut AS flagged,
    score >= $naive AS flagged_naive,
    {flagged_bayes} AS flagged_bayes,
    1 AS rows,
    weight,
    weight * weight AS weight_squares,
    weight * score AS score_sum
FROM ({binned})
