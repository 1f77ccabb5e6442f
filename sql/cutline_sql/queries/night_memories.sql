-- Each segment's memory on its last night before a date, and the alarms that had ended by then.
SELECT
    segment,
    max_by(memory, as_of),
    coalesce(list(ended ORDER BY as_of) FILTER (ended IS NOT NULL), [])
FROM night_memories
WHERE model = $model AND as_of < $before
GROUP BY segment
