-- Drops a model's bad rows that lie in one of the spans, or in its batch with no day.
DELETE FROM rejected_rows AS r
USING spans AS s
WHERE r.model = $model AND r.batch = s.batch
    AND coalesce(r.day BETWEEN s.first_day AND s.last_day, TRUE)
