-- Each dated change in the settings. place tells apart those of one day, and settings is JSON.
CREATE TABLE change_log (
    model VARCHAR NOT NULL,
    start DATE NOT NULL,
    place INTEGER NOT NULL,
    settings VARCHAR NOT NULL,
    what VARCHAR NOT NULL,
    author VARCHAR,
    note VARCHAR,
    recorded_at TIMESTAMP,
    backdated BOOLEAN,
    advice VARCHAR,
    recommended DOUBLE,
    saving DOUBLE,
    settled_days INTEGER NOT NULL
);

CREATE VIEW changes AS
SELECT
    model, start AS "from", what, author AS "by", note, recorded_at, backdated, advice, recommended,
    saving, settled_days, settings
FROM change_log
ORDER BY model, start, place;
