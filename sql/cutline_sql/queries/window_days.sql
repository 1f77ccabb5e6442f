-- A model's stored settings, and its days in a range: the settled ones, or with $young all.
SELECT settings, (
    SELECT list(day ORDER BY day)
    FROM day_states
    WHERE model = $model AND day BETWEEN $first AND $last AND ($young OR settled_on IS NOT NULL)
)
FROM model_state
WHERE model = $model
