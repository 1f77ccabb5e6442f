-- The daily figures that a model's status is drawn from.
SELECT
    segment, day, labelled, threshold, settled_on IS NOT NULL AS settled, settled_on_assumed, blind,
    cost, cost_naive, cost_bayes, cost_recommended, cost_shared, cost_trivial, cost_provisional
FROM day_totals JOIN day_states USING (model, day) JOIN day_advice USING (model, segment, day)
WHERE model = $model
ORDER BY day
