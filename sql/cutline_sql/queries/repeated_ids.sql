-- Among a sample of ids, how many there are and how many further days they are scored on.
SELECT count(*) AS ids, CAST(sum(days - 1) AS BIGINT) AS repeats
FROM (
    SELECT count(DISTINCT day) AS days
    FROM ({scores})
    WHERE hash(id) % {one_in} = 0
    GROUP BY id
)
