-- Each segment's rows over some days, and its advice on the last of them that settled.
SELECT
    segment,
    CAST(sum(rows) AS BIGINT) AS rows,
    coalesce(last(advice ORDER BY day) FILTER (window_from IS NOT NULL), 'none') AS advice,
    last(recommended ORDER BY day) FILTER (window_from IS NOT NULL) AS recommended,
    last(recommended_low ORDER BY day) FILTER (window_from IS NOT NULL) AS low,
    last(recommended_high ORDER BY day) FILTER (window_from IS NOT NULL) AS high,
    last(saving_per_day ORDER BY day) FILTER (window_from IS NOT NULL) AS excess_cost_a_day,
    last(auc ORDER BY day) FILTER (window_from IS NOT NULL) AS auc
FROM day_totals JOIN day_advice USING (model, segment, day)
WHERE model = $model AND segment != 'all' AND day BETWEEN $first AND $last
GROUP BY segment
