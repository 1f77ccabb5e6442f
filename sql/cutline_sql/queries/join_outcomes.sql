-- Each prediction beside every outcome that counts for it, or beside nulls if none does.
SELECT p.day, p.score{fields}, o.label, o.known_on, o.seen{order}
FROM ({predictions}) AS p
{kind} JOIN ({outcomes}) AS o ON p.id = o.id AND {also}
