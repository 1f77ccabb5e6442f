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

-- The histograms of each challenger's score. Paired ones are the model's own, on the same rows.
CREATE TABLE challenger_bins AS
SELECT *, CAST(NULL AS VARCHAR) AS score, CAST(NULL AS BOOLEAN) AS paired FROM day_bins LIMIT 0;

-- What a settled day cost under each side's earlier advice. stakes is the mean square of what a
-- miss costs plus that of a false alarm.
CREATE TABLE challenger_days (
    model VARCHAR NOT NULL,
    score VARCHAR NOT NULL,
    day DATE NOT NULL,
    cost DOUBLE NOT NULL,
    cost_in_use DOUBLE NOT NULL,
    stakes DOUBLE NOT NULL
);
