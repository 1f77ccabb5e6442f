-- Each model's latest days, with the cut in use and the advice, provisional where it was.
SELECT model, day, threshold, coalesce(nightly, recommended) AS recommended
FROM day_states
JOIN day_advice USING (model, day)
LEFT JOIN (
    SELECT model, segment, as_of AS day, recommended AS nightly FROM night_advice WHERE provisional
) USING (model, segment, day)
WHERE segment = $all
QUALIFY row_number() OVER (PARTITION BY model ORDER BY day DESC) <= 120
ORDER BY day
