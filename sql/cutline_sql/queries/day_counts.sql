-- Each segment's rows by day, and those of them that the policy in use flagged or reviewed.
SELECT
    model, segment, day, t.rows, t.labelled, t.positives,
    f.rows AS flagged, f.labelled AS flagged_labelled, f.positives AS flagged_positives,
    r.rows AS reviewed
FROM day_totals AS t
LEFT JOIN (
    FROM day_results WHERE model IN $models AND policy = 'in_use' AND action = 'flag'
) AS f USING (model, segment, day)
LEFT JOIN (
    FROM day_results WHERE model IN $models AND policy = 'in_use' AND action = 'review'
) AS r USING (model, segment, day)
WHERE model IN $models
ORDER BY day, segment
