-- What was done each day with some segments' rows, by the action that each of two policies gives.
-- An action is 0 to pass, 1 to review and 2 to flag.
WITH cuts AS (
    SELECT
        unnest($segments) AS segment,
        unnest($old_cuts) AS old_cut, unnest($old_reviews) AS old_review,
        unnest($new_cuts) AS new_cut, unnest($new_reviews) AS new_review
), bins AS (
    SELECT *, greatest(edge, score_sum / nullif(weight, 0)) AS score
    FROM day_bins JOIN cuts USING (segment)
    WHERE model = $model AND day BETWEEN $first AND $last AND flagged IS NOT NULL
)
SELECT
    segment, day,
    CASE WHEN score >= old_cut THEN 2 WHEN score >= old_review THEN 1 ELSE 0 END AS was,
    CASE WHEN score >= new_cut THEN 2 WHEN score >= new_review THEN 1 ELSE 0 END AS now,
    CAST(sum(rows) AS DOUBLE) AS rows,
    CAST(sum(flagged) AS DOUBLE) AS flagged,
    CAST(sum(reviewed) AS DOUBLE) AS reviewed,
    sum(cost_fn - cost_tp) AS miss,
    sum(cost_fp - cost_tn) AS alarm,
    sum(COLUMNS(['flagged_miss', 'flagged_alarm', 'reviewed_miss', 'miss_squares', 'alarm_squares']))
FROM bins
GROUP BY ALL
ORDER BY ALL
