-- The history store. Users read the views; the tables behind them may change between versions.

CREATE TABLE run_log (
    run INTEGER NOT NULL,
    command VARCHAR NOT NULL,
    as_of DATE NOT NULL,
    started_at TIMESTAMP NOT NULL,
    seconds DOUBLE NOT NULL,
    status VARCHAR NOT NULL,
    files_read INTEGER NOT NULL,
    files_refused INTEGER NOT NULL,
    rows_read BIGINT NOT NULL,
    rows_rejected BIGINT NOT NULL,
    days_recomputed INTEGER NOT NULL
);

CREATE TABLE notices (run INTEGER NOT NULL, model VARCHAR, level VARCHAR NOT NULL, message VARCHAR NOT NULL);

CREATE TABLE setting_edits (
    run INTEGER NOT NULL,
    model VARCHAR NOT NULL,
    setting VARCHAR NOT NULL,
    old_value VARCHAR,
    new_value VARCHAR
);

-- Settings, manifest and status are JSON. Only the ledger files named in parts count.
CREATE TABLE model_state (
    model VARCHAR NOT NULL,
    settings VARCHAR NOT NULL,
    manifest VARCHAR NOT NULL,
    parts VARCHAR NOT NULL,
    status VARCHAR NOT NULL
);

CREATE TABLE rejected_rows (
    model VARCHAR NOT NULL,
    batch INTEGER NOT NULL,
    run INTEGER NOT NULL,
    file VARCHAR NOT NULL,
    line BIGINT NOT NULL,
    reason VARCHAR NOT NULL,
    day DATE
);

-- Edges and score sums are inward: negated for a model whose low scores mean positive.
CREATE TABLE day_bins (
    model VARCHAR NOT NULL,
    segment VARCHAR NOT NULL,
    day DATE NOT NULL,
    edge DOUBLE NOT NULL,
    rows BIGINT NOT NULL,
    labelled BIGINT NOT NULL,
    positives BIGINT NOT NULL,
    weight DOUBLE NOT NULL,
    positive_weight DOUBLE NOT NULL,
    negative_weight DOUBLE NOT NULL,
    positive_weight_squares DOUBLE NOT NULL,
    negative_weight_squares DOUBLE NOT NULL,
    score_sum DOUBLE NOT NULL,
    cost_fn DOUBLE NOT NULL,
    cost_fp DOUBLE NOT NULL,
    cost_tp DOUBLE NOT NULL,
    cost_tn DOUBLE NOT NULL,
    miss_squares DOUBLE NOT NULL,
    alarm_squares DOUBLE NOT NULL
);

CREATE TABLE day_totals (
    model VARCHAR NOT NULL,
    segment VARCHAR NOT NULL,
    day DATE NOT NULL,
    rows BIGINT NOT NULL,
    labelled BIGINT NOT NULL,
    positives BIGINT NOT NULL,
    flagged BIGINT,
    flagged_labelled BIGINT,
    flagged_positives BIGINT,
    tp DOUBLE,
    fp DOUBLE,
    fn DOUBLE,
    tn DOUBLE,
    cost DOUBLE,
    cost_naive DOUBLE,
    cost_bayes DOUBLE,
    best_threshold DOUBLE,
    best_cost DOUBLE
);

-- Outcomes by the day they were scored, the day they became known and the run that saw them.
CREATE TABLE day_arrivals (
    model VARCHAR NOT NULL,
    day DATE NOT NULL,
    known_on DATE,
    seen INTEGER NOT NULL,
    positives BIGINT NOT NULL,
    negatives BIGINT NOT NULL
);

-- One row for each reported day: scores dated after the run's as-of date have none yet.
CREATE TABLE day_states (
    model VARCHAR NOT NULL,
    day DATE NOT NULL,
    threshold DOUBLE,
    cost_fn VARCHAR NOT NULL,
    cost_fp VARCHAR NOT NULL,
    cost_tp VARCHAR NOT NULL,
    cost_tn VARCHAR NOT NULL,
    bayes_threshold DOUBLE,
    settled_on DATE,
    settled_on_assumed BOOLEAN,
    unsettled_reason VARCHAR
);

-- Thresholds are in the score's own units, but cut is inward, and infinite for "flag nobody".
CREATE TABLE day_advice (
    model VARCHAR NOT NULL,
    segment VARCHAR NOT NULL,
    day DATE NOT NULL,
    window_from DATE,
    window_days INTEGER,
    available_on DATE,
    cut DOUBLE,
    flag_all_is_cheaper BOOLEAN,
    blind BOOLEAN,
    memory VARCHAR,
    restarted_on DATE,
    baseline_threshold DOUBLE,
    advice VARCHAR NOT NULL,
    advice_reason VARCHAR NOT NULL,
    recommended DOUBLE,
    recommended_low DOUBLE,
    recommended_high DOUBLE,
    near_low DOUBLE,
    near_high DOUBLE,
    saving_per_day DOUBLE,
    extra_flagged_per_day DOUBLE,
    binding_limit VARCHAR,
    limit_cost_per_day DOUBLE,
    cost_recommended DOUBLE,
    cost_shared DOUBLE,
    cost_trivial DOUBLE,
    cost_provisional DOUBLE,
    diagnosis VARCHAR,
    day_gap DOUBLE,
    base_rate DOUBLE,
    gap DOUBLE,
    gap_at_cut DOUBLE,
    ece DOUBLE,
    log_loss DOUBLE,
    brier DOUBLE,
    mcb DOUBLE,
    dsc DOUBLE,
    unc DOUBLE,
    cost_mcb DOUBLE,
    cost_dsc DOUBLE,
    cost_unc DOUBLE,
    auc DOUBLE,
    average_precision DOUBLE,
    wrong_side_share DOUBLE,
    surrogate_gap DOUBLE
);

-- What the sequential tests found on each day. Incidents are pieced together from these.
CREATE TABLE day_events (
    model VARCHAR NOT NULL,
    segment VARCHAR NOT NULL,
    day DATE NOT NULL,
    topic VARCHAR NOT NULL,
    opened BOOLEAN NOT NULL,
    since DATE NOT NULL,
    message VARCHAR
);

CREATE TABLE accepted_baselines (model VARCHAR NOT NULL, day DATE NOT NULL, run INTEGER NOT NULL);

CREATE TABLE incident_log (
    id INTEGER NOT NULL,
    model VARCHAR NOT NULL,
    segment VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    topic VARCHAR NOT NULL,
    since DATE NOT NULL,
    opened_on DATE NOT NULL,
    closed_on DATE,
    message VARCHAR NOT NULL,
    resolution VARCHAR,
    part_of INTEGER,
    acknowledged_at TIMESTAMP,
    note VARCHAR
);

-- A destination is a digest of its URL, which is never stored.
CREATE TABLE outbox (
    destination VARCHAR NOT NULL,
    label VARCHAR NOT NULL,
    incident INTEGER NOT NULL,
    opened BOOLEAN NOT NULL,
    run INTEGER NOT NULL,
    sent_at TIMESTAMP,
    failure VARCHAR
);

CREATE VIEW incidents AS
SELECT
    model, segment, kind, opened_on, closed_on, message,
    id, topic, since, resolution, part_of, acknowledged_at, note
FROM incident_log
ORDER BY id;

CREATE VIEW deliveries AS
SELECT
    label AS destination, incident, CASE WHEN opened THEN 'opened' ELSE 'closed' END AS event,
    run, sent_at, failure
FROM outbox
ORDER BY run, label, incident;

CREATE VIEW daily AS
SELECT
    model, segment, day, rows, labelled, positives,
    settled_on IS NOT NULL AS settled,
    threshold, tp, fp, fn, tn, cost, cost_naive, best_threshold, best_cost, bayes_threshold,
    recommended, recommended_low, recommended_high, advice, cost_recommended,
    advice_reason, near_low, near_high, saving_per_day, extra_flagged_per_day,
    binding_limit, limit_cost_per_day, window_from, window_days, baseline_threshold,
    cost_shared, cost_trivial, cost_provisional, diagnosis,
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
    END AS null_reason
FROM day_totals JOIN day_states USING (model, day) JOIN day_advice USING (model, segment, day)
ORDER BY model, segment, day;

CREATE VIEW calibration AS
SELECT
    model, segment, day, window_from, diagnosis, day_gap, base_rate, gap, gap_at_cut, ece, log_loss,
    brier, mcb, dsc, unc, cost_mcb, cost_dsc, cost_unc, auc, average_precision,
    wrong_side_share, surrogate_gap
FROM day_advice
WHERE window_from IS NOT NULL
ORDER BY model, segment, day;

CREATE VIEW terms AS
SELECT model, day, threshold, cost_fn, cost_fp, cost_tp, cost_tn FROM day_states ORDER BY model, day;

CREATE VIEW histograms AS
SELECT day_bins.* FROM day_bins SEMI JOIN day_states USING (model, day);

CREATE VIEW runs AS
SELECT run_log.*, errors
FROM run_log
LEFT JOIN (
    SELECT run, string_agg(concat_ws(': ', model, message), chr(10) ORDER BY rowid) AS errors
    FROM notices
    WHERE level = 'error'
    GROUP BY run
) USING (run)
ORDER BY run;

CREATE VIEW rejected AS
SELECT model, file, line, reason, run FROM rejected_rows ORDER BY model, batch, line;

CREATE VIEW edits AS SELECT * FROM setting_edits ORDER BY run, model, setting;
