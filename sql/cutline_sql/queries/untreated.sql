-- Decided rows with the outcomes that they would have had, where flagging hides or prevents some.
-- A row may have a second piece, which adds weight and no count:
--   A positive in spite of treatment stands for $gain positives, taken from the treated negatives.
--   A row that was logged as held out stands for itself, and for weight - 1 flagged rows.
SELECT *, weight * score AS score_sum
FROM (
    SELECT
        day,{also} segment, edge, score, cost_fn, cost_fp, cost_tp, cost_tn,
        rule, flagged_naive, flagged_bayes, held_out,
        CASE WHEN piece = 1 THEN 2 ELSE action END AS action,
        -- Whoever overrode a block chose the row, so its outcome says nothing about the others.
        NOT ($hides AND rule = 2 AND action != 2 AND NOT held_out) AS learnt,
        CASE WHEN NOT treated THEN label WHEN $hides THEN NULL WHEN piece = 1 THEN 0 ELSE label END
            AS label,
        1 - piece AS rows,
        CASE
            WHEN treated AND label = 1 THEN weight * CASE piece WHEN 0 THEN $gain ELSE 1 - $gain END
            WHEN held_out AND action != 2 THEN CASE piece WHEN 0 THEN 1e0 ELSE weight - 1 END
            ELSE weight
        END AS weight,
        (1 - piece) * weight_squares * CASE
            WHEN NOT treated THEN 1e0 WHEN label = 1 THEN $gain * $gain ELSE 2 * $gain - 1
        END AS weight_squares
    FROM (
        SELECT *, action = 2 AND NOT held_out AS treated
        FROM (
            SELECT
                day,{also} segment, edge, score, label, weight, weight_squares,
                cost_fn, cost_fp, cost_tp, cost_tn, rule, action, flagged_naive, flagged_bayes,
                {held_out} AS held_out
            FROM ({decided})
        )
    ) AS whole_rows
    CROSS JOIN (SELECT 0 AS piece UNION ALL SELECT 1 AS piece) AS pieces
    WHERE piece = 0 OR (held_out AND action != 2) OR (treated AND label = 1 AND NOT $hides)
)
