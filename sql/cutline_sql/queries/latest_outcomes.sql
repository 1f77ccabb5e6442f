-- Each prediction once, with its latest readable outcome and when it was first called positive.
SELECT
    day, score{fields},
    max_by(
        label,
        (label >= 0, known_at IS NOT NULL, known_at, outcome_batch, outcome_row)
    ) AS label,
    min(CASE WHEN label = 1 THEN known_on END) AS known_on,
    min(CASE WHEN label = 1 THEN seen END) AS seen
FROM joined
GROUP BY batch, row, day, score{fields}
