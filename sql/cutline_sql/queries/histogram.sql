-- Sums for each day, segment, bin and action. Every column adds up across all four.
SELECT
    -- A cut may fall inside a bin, so the actions come from the rows.
    day, segment, edge, rule, action, learnt, held_out,
    CAST(sum(rows) AS BIGINT) AS rows,
    CAST(sum(CASE WHEN label IS NOT NULL THEN rows ELSE 0 END) AS BIGINT) AS labelled,
    CAST(sum(CASE WHEN label = 1 THEN rows ELSE 0 END) AS BIGINT) AS positives,
    sum(weight) AS weight,
    sum(CASE WHEN label = 1 THEN weight ELSE 0 END) AS positive_weight,
    sum(CASE WHEN label = 0 THEN weight ELSE 0 END) AS negative_weight,
    sum(CASE WHEN label = 1 THEN weight_squares ELSE 0 END) AS positive_weight_squares,
    sum(CASE WHEN label = 0 THEN weight_squares ELSE 0 END) AS negative_weight_squares,
    sum(score_sum) AS score_sum,
    sum(CASE WHEN label = 1 THEN if_passed ELSE 0 END) AS cost_fn,
    sum(CASE WHEN label = 0 THEN if_flagged ELSE 0 END) AS cost_fp,
    sum(CASE WHEN label = 1 THEN if_flagged ELSE 0 END) AS cost_tp,
    sum(CASE WHEN label = 0 THEN if_passed ELSE 0 END) AS cost_tn,
    sum(CASE WHEN label = 1 THEN squares ELSE 0 END) AS miss_squares,
    sum(CASE WHEN label = 0 THEN squares ELSE 0 END) AS alarm_squares,
    sum(CASE WHEN flagged_naive THEN if_flagged ELSE 0 END) AS naive_flag,
    sum(CASE WHEN flagged_naive THEN 0 ELSE if_passed END) AS naive_pass,
    sum(CASE WHEN flagged_bayes THEN if_flagged ELSE 0 END) AS bayes_flag,
    sum(CASE WHEN flagged_bayes THEN 0 ELSE if_passed END) AS bayes_pass,
    sum(cost_floor) AS cost_floor
FROM ({groups})
GROUP BY day, segment, edge, rule, action, learnt, held_out
