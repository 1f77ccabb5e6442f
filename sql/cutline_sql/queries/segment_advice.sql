-- Each segment's rows over some days, and its advice on the last comparable one that settled.
SELECT
    segment,
    CAST(sum(rows) AS BIGINT) AS rows,
    coalesce(last(advice ORDER BY day) FILTER (judged), 'none') AS advice,
    last(recommended ORDER BY day) FILTER (judged) AS recommended,
    last(recommended_low ORDER BY day) FILTER (judged) AS low,
    last(recommended_high ORDER BY day) FILTER (judged) AS high,
    last(saving_per_day ORDER BY day) FILTER (judged) AS excess_cost_a_day,
    last(auc ORDER BY day) FILTER (judged) AS auc,
    max(day) AS last_day
FROM (
    SELECT *, window_from IS NOT NULL AND day >= $comparable_from AS judged
    FROM day_totals JOIN day_advice USING (model, segment, day)
    WHERE model = $model AND segment != 'all' AND day BETWEEN $first AND $last
)
GROUP BY segment
