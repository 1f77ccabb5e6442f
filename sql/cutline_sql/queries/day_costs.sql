-- What each policy cost the whole model and one segment by day, and advice each other segment.
-- A day is hidden if no held-out row stands for its blocked ones. The other days' weights allow for
-- that chance, so a total without it is too high. It is left out only if there was no hold-out: if
-- its run of hidden days should have had seven held-out rows, as by chance one run in 1,000 does.
WITH runs AS (
    SELECT
        model, day, hidden, above_rows,
        count(*) FILTER (NOT hidden) OVER (PARTITION BY model ORDER BY day) AS run,
        sum(spared_weight) FILTER (NOT hidden) OVER (PARTITION BY model)
            / nullif(sum(above_weight) FILTER (NOT hidden) OVER (PARTITION BY model), 0) AS share
    FROM day_totals JOIN day_hold_outs USING (model, day)
    WHERE model IN $models AND segment = $all
), sampled AS (
    SELECT model, day
    FROM runs
    QUALIFY share > 0
        AND (NOT hidden OR share * sum(above_rows) FILTER (hidden) OVER (PARTITION BY model, run) < 7)
)
SELECT model, segment, day, policy, sum(cost) AS cost
FROM day_results
ANTI JOIN (FROM day_totals ANTI JOIN sampled USING (model, day) WHERE hidden) USING (model, segment, day)
WHERE model IN $models AND cost IS NOT NULL
    AND (segment IN ($all, $segment) OR policy IN ('recommended', 'shared'))
GROUP BY model, segment, day, policy
ORDER BY day, segment
