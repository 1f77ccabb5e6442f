-- Each prediction once, with its latest readable outcome and when its class was first reported.
SELECT
    {key},
    max_by(
        label,
        (label >= 0, known_at IS NOT NULL, known_at, outcome_batch, outcome_row)
    ) AS label,
    coalesce(min(CASE WHEN label = 1 THEN known_on END), min(known_on)) AS known_on,
    coalesce(min(CASE WHEN label = 1 THEN seen END), min(seen)) AS seen,
    count(seen) AS matches
FROM ({joined})
GROUP BY {key}
