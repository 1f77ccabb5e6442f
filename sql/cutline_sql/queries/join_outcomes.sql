-- Each prediction beside every outcome that counts for it, or beside nulls if none does.
SELECT
    p.id, {fields},
    o.label, o.known_on, o.seen, o.known_at, o.batch AS outcome_batch, o.row AS outcome_row
FROM ({predictions}) AS p
LEFT JOIN ({outcomes}) AS o ON p.id = o.id AND {also}
