-- One prediction for each id and day: the one read last.
SELECT *
FROM (
    SELECT *, row_number() OVER (PARTITION BY id, day ORDER BY batch DESC, instant DESC, row DESC) AS age
    FROM ({scores})
)
WHERE age = 1
