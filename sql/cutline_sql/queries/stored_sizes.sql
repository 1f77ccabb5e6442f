-- Each stored day's rows, and whether it is settled.
SELECT day, rows, settled_on IS NOT NULL AS settled
FROM day_totals LEFT JOIN day_states USING (model, day)
WHERE model = $model AND segment = $all
ORDER BY day
