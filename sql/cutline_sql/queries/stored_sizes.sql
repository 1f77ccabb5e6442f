-- Each stored day's rows and reported outcomes, and whether it is settled.
SELECT
    day, rows,
    (SELECT coalesce(sum(positives + negatives), 0) FROM day_arrivals AS a
        WHERE a.model = $model AND a.day = t.day) AS outcomes,
    settled_on IS NOT NULL AS settled
FROM day_totals AS t LEFT JOIN day_states USING (model, day)
WHERE model = $model AND segment = $all AND day > $frozen_to AND day BETWEEN $first AND $last
ORDER BY day
