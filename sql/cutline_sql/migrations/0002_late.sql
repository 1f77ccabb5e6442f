-- The reporting triangle by bin: positives by the date they became known and the run that saw them.
-- Rows with neither have no outcome yet. A day whose outcomes all came at once has no rows here.
CREATE TABLE day_reports (
    model VARCHAR NOT NULL,
    segment VARCHAR NOT NULL,
    day DATE NOT NULL,
    edge DOUBLE NOT NULL,
    known_on DATE,
    seen INTEGER,
    rows BIGINT NOT NULL,
    weight DOUBLE NOT NULL,
    weight_squares DOUBLE NOT NULL,
    cost_fn DOUBLE NOT NULL,
    cost_tp DOUBLE NOT NULL,
    miss_squares DOUBLE NOT NULL,
    cost_fp DOUBLE NOT NULL,
    cost_tn DOUBLE NOT NULL,
    alarm_squares DOUBLE NOT NULL
);

-- What each unsettled day should come to, as of the last night.
CREATE TABLE day_nowcasts (
    model VARCHAR NOT NULL,
    segment VARCHAR NOT NULL,
    day DATE NOT NULL,
    completeness DOUBLE NOT NULL,
    cost DOUBLE,
    low DOUBLE,
    high DOUBLE
);

-- The histogram behind the last night's provisional advice, scaled up to complete days.
CREATE TABLE nowcast_bins AS
SELECT * EXCLUDE (day) REPLACE (
    CAST(rows AS DOUBLE) AS rows,
    CAST(labelled AS DOUBLE) AS labelled,
    CAST(positives AS DOUBLE) AS positives
), CAST(NULL AS DOUBLE) AS doubt
FROM day_bins
LIMIT 0;

-- Each night's advice. A backfilled night had no run, and has what one would have advised.
CREATE TABLE night_advice (
    model VARCHAR NOT NULL,
    segment VARCHAR NOT NULL,
    as_of DATE NOT NULL,
    backfilled BOOLEAN NOT NULL,
    provisional BOOLEAN NOT NULL,
    advice VARCHAR NOT NULL,
    advice_reason VARCHAR NOT NULL,
    recommended DOUBLE,
    recommended_low DOUBLE,
    recommended_high DOUBLE,
    near_low DOUBLE,
    near_high DOUBLE,
    saving_per_day DOUBLE,
    extra_flagged_per_day DOUBLE,
    window_from DATE,
    window_to DATE,
    cut DOUBLE,
    flag_all_is_cheaper BOOLEAN
);

-- What the provisional tests remembered after each night, and the alarms that it ended, as JSON.
CREATE TABLE night_memories (
    model VARCHAR NOT NULL,
    segment VARCHAR NOT NULL,
    as_of DATE NOT NULL,
    memory VARCHAR NOT NULL,
    ended VARCHAR
);

-- Until now, a night's advice was that of the latest window to have settled by then.
INSERT INTO night_advice BY NAME
WITH nights AS (
    SELECT model, segment, first + CAST(unnest(range(last - first + 1)) AS INTEGER) AS as_of
    FROM (SELECT model, segment, min(day) AS first FROM day_advice GROUP BY ALL)
    CROSS JOIN (SELECT max_by(as_of, run) AS last FROM run_log)
), given AS (
    SELECT
        model, segment, available_on,
        max(max(day)) OVER (PARTITION BY model, segment ORDER BY available_on) AS day
    FROM day_advice
    WHERE available_on IS NOT NULL
    GROUP BY model, segment, available_on
)
SELECT
    n.model, n.segment, as_of,
    as_of NOT IN (SELECT as_of FROM run_log) AS backfilled,
    FALSE AS provisional,
    coalesce(advice, 'none') AS advice,
    coalesce(advice_reason, 'no day has settled yet') AS advice_reason,
    recommended, recommended_low, recommended_high, near_low, near_high, saving_per_day,
    extra_flagged_per_day, window_from, a.day AS window_to
FROM nights AS n
ASOF LEFT JOIN given AS g ON (n.model = g.model AND n.segment = g.segment AND as_of >= g.available_on)
LEFT JOIN day_advice AS a ON (a.model, a.segment, a.day) = (g.model, g.segment, g.day);

CREATE VIEW advice AS
SELECT
    model, segment, as_of, advice, advice_reason, recommended, recommended_low, recommended_high,
    near_low, near_high, saving_per_day, extra_flagged_per_day, provisional, window_from, window_to,
    backfilled
FROM night_advice
ORDER BY model, segment, as_of;

ALTER TABLE day_states ADD completeness DOUBLE;

ALTER TABLE incident_log ADD raised_on DATE;
ALTER TABLE incident_log ADD provisional BOOLEAN DEFAULT FALSE;

UPDATE incident_log AS i SET raised_on = coalesce(
    (
        SELECT max(settled_on) FROM day_states AS s
        WHERE s.model = i.model AND s.day = i.opened_on
            AND i.kind NOT IN ('data', 'job') AND i.topic != 'change'
    ),
    opened_on
);

CREATE OR REPLACE VIEW incidents AS
SELECT
    model, segment, kind, opened_on, closed_on, message,
    id, topic, since, resolution, part_of, acknowledged_at, note, raised_on, provisional
FROM incident_log
ORDER BY id;

CREATE OR REPLACE VIEW daily AS
WITH results AS (
    SELECT
        model, segment, day,
        sum(rows) FILTER (policy = 'in_use' AND action = 'flag') AS flagged,
        sum(positive_weight) FILTER (policy = 'in_use' AND action = 'flag') AS tp,
        sum(negative_weight) FILTER (policy = 'in_use' AND action = 'flag') AS fp,
        sum(positive_weight) FILTER (policy = 'in_use' AND action = 'pass') AS fn,
        sum(negative_weight) FILTER (policy = 'in_use' AND action = 'pass') AS tn,
        sum(cost) FILTER (policy = 'in_use') AS cost,
        sum(cost) FILTER (policy = 'naive') AS cost_naive,
        sum(cost) FILTER (policy = 'bayes') AS cost_bayes,
        sum(cost) FILTER (policy = 'recommended') AS cost_recommended,
        sum(cost) FILTER (policy = 'shared') AS cost_shared,
        sum(cost) FILTER (policy = 'trivial') AS cost_trivial
    FROM day_results
    GROUP BY model, segment, day
)
SELECT
    model, segment, day, rows, labelled, positives,
    settled_on IS NOT NULL AS settled,
    threshold, tp, fp, fn, tn, results.cost, cost_naive, best_threshold, best_cost, bayes_threshold,
    recommended, recommended_low, recommended_high, advice, cost_recommended,
    advice_reason, near_low, near_high, saving_per_day, extra_flagged_per_day,
    binding_limit, limit_cost_per_day, window_from, window_days, baseline_threshold,
    cost_shared, cost_trivial, coalesce(n.cost, cost_provisional) AS cost_provisional, diagnosis,
    flagged / rows AS flag_rate,
    tp / nullif(tp + fp, 0) AS "precision",
    tp / nullif(tp + fn, 0) AS recall,
    cost_bayes,
    settled_on, settled_on_assumed, unsettled_reason,
    CASE
        WHEN labelled = 0 THEN 'no outcomes yet'
        WHEN threshold IS NULL THEN 'no threshold is set'
        WHEN tp + fn = 0 THEN 'no positives, so no recall'
        WHEN tp + fp = 0 THEN 'no flagged row has an outcome, so no precision'
    END AS null_reason,
    coalesce(n.completeness, day_states.completeness, CASE WHEN settled THEN 1 END) AS completeness,
    n.low AS cost_provisional_low, n.high AS cost_provisional_high
FROM day_totals JOIN day_states USING (model, day) JOIN day_advice USING (model, segment, day)
LEFT JOIN results USING (model, segment, day)
LEFT JOIN day_nowcasts AS n USING (model, segment, day)
ORDER BY model, segment, day;
