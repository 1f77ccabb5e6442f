-- Digests of the ids whose outcomes were dropped under keep_rows_days, by the batch that had them.
CREATE TABLE expired_ids (model VARCHAR NOT NULL, batch INTEGER NOT NULL, digest UBIGINT NOT NULL);
