-- The outcomes that no score after the limit needs, and that have waited long or expired before.
SELECT batch, row, md5_number_lower(CAST(id AS VARCHAR)) AS digest
FROM ({outcomes}) AS o
LEFT JOIN (SELECT id, max(day) AS last_day FROM ({scores}) GROUP BY id) AS p USING (id)
WHERE coalesce(
    last_day <= $limit,
    list_contains($aged, batch)
        OR (list_contains($recent, batch) AND digest IN (SELECT digest FROM expired_ids))
)
