-- Outcomes by their age in days on arrival. Undated ones in the first run have no known age.
SELECT
    greatest(coalesce(known_on, as_of) - day, 0) AS age,
    CAST(sum(positives) AS BIGINT) AS positives,
    CAST(sum(negatives) AS BIGINT) AS negatives
FROM day_arrivals
JOIN run_log ON run = seen
JOIN day_states USING (model, day)
WHERE model = $model AND settled_on IS NOT NULL AND day BETWEEN $first AND $last
    AND (known_on IS NOT NULL OR seen > (SELECT min(seen) FROM day_arrivals WHERE model = $model))
GROUP BY 1
ORDER BY 1
