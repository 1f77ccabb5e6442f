-- Drops a model's bad rows that were read in runs up to the limit.
DELETE FROM rejected_rows
WHERE model = $model AND run IN (SELECT run FROM run_log WHERE as_of <= $limit)
