-- What each policy cost the whole model by day, and what following advice cost each segment.
SELECT model, segment, day, policy, sum(cost) AS cost
FROM day_results
ANTI JOIN (FROM day_totals WHERE hidden) USING (model, segment, day)
WHERE model IN $models AND cost IS NOT NULL
    AND (segment = $all OR policy IN ('recommended', 'shared'))
GROUP BY model, segment, day, policy
ORDER BY day, segment
