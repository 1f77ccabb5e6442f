-- Format 2: results by policy and action, young days, policies with several cuts, and challengers.

-- What each policy did or would have done: in_use, naive and bayes from the rows, and recommended,
-- shared and trivial from earlier advice. Rows are counted only for the policy in use.
CREATE TABLE day_results (
    model VARCHAR NOT NULL,
    segment VARCHAR NOT NULL,
    day DATE NOT NULL,
    policy VARCHAR NOT NULL,
    action VARCHAR,
    rows BIGINT,
    labelled BIGINT,
    positives BIGINT,
    positive_weight DOUBLE,
    negative_weight DOUBLE,
    cost DOUBLE
);

INSERT INTO day_results
SELECT
    model, segment, day, 'in_use', 'flag', flagged, flagged_labelled, flagged_positives, tp, fp, NULL
FROM day_totals
WHERE flagged IS NOT NULL
UNION ALL
SELECT
    model, segment, day, 'in_use', 'pass',
    rows - flagged, labelled - flagged_labelled, positives - flagged_positives, fn, tn, NULL
FROM day_totals
WHERE flagged IS NOT NULL;

-- The first format did not split a policy's cost by action, so these rows have none.
INSERT INTO day_results (model, segment, day, policy, cost)
FROM (
    SELECT model, segment, day, cost AS in_use, cost_naive AS naive, cost_bayes AS bayes
    FROM day_totals
) UNPIVOT (cost FOR policy IN (in_use, naive, bayes))
UNION ALL
FROM (
    SELECT
        model, segment, day,
        cost_recommended AS recommended, cost_shared AS shared, cost_trivial AS trivial
    FROM day_advice
) UNPIVOT (cost FOR policy IN (recommended, shared, trivial));

ALTER TABLE day_totals DROP flagged;
ALTER TABLE day_totals DROP flagged_labelled;
ALTER TABLE day_totals DROP flagged_positives;
ALTER TABLE day_totals DROP tp;
ALTER TABLE day_totals DROP fp;
ALTER TABLE day_totals DROP fn;
ALTER TABLE day_totals DROP tn;
ALTER TABLE day_totals DROP cost;
ALTER TABLE day_totals DROP cost_naive;
ALTER TABLE day_totals DROP cost_bayes;
ALTER TABLE day_advice DROP cost_recommended;
ALTER TABLE day_advice DROP cost_shared;
ALTER TABLE day_advice DROP cost_trivial;

-- The drift tests' sums were lists, which each test read by position. Their length tells which.
UPDATE day_advice SET memory = regexp_replace(regexp_replace(regexp_replace(regexp_replace(
    memory,
    '"sums":\[([^],]+),([^],]+),([^],]+),([^],]+),([^],]+),([^],]+),([^],]+)\]',
    '"sums":{"days":\1,"rows":\2,"observed":\3,"expected":\4,"total":\5,"information":\6,"variance":\7}',
    'g'),
    '"sums":\[([^],]+),([^],]+),([^],]+),([^],]+)\]',
    '"sums":{"days":\1,"observed":\2,"total":\3,"variance":\4}',
    'g'),
    '"sums":\[([^],]+),([^],]+),([^],]+)\]',
    '"sums":{"observed":\1,"total":\2,"variance":\3}',
    'g'),
    '"sums":\[[^],]*\]', '"sums":{}', 'g');

-- An event holds its figures as JSON. One from the first format has only its message.
ALTER TABLE day_events RENAME message TO facts;
UPDATE day_events SET facts = json_object('message', facts) WHERE facts IS NOT NULL;

-- What tells one refusal or failure from another: digests of the files' names or of the error.
ALTER TABLE incident_log ADD causes VARCHAR[] DEFAULT [];

-- For positives and for negatives, the estimated share that has arrived by each age in days.
CREATE TABLE delays (model VARCHAR NOT NULL, class VARCHAR NOT NULL, arrived DOUBLE[] NOT NULL);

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

-- Digests of the ids whose outcomes were dropped under keep_rows_days, by the batch that had them.
CREATE TABLE expired_ids (model VARCHAR NOT NULL, batch INTEGER NOT NULL, digest UBIGINT NOT NULL);

-- A segment's own cut and the review cut. A day is hidden if blocking leaves its cost unknown.
ALTER TABLE day_totals ADD own_threshold DOUBLE;
ALTER TABLE day_totals ADD review_threshold DOUBLE;
ALTER TABLE day_totals ADD hidden BOOLEAN;

-- review_cut is inward, like cut. unseen is the code of an effect of flagging that is not declared.
ALTER TABLE day_advice ADD review_cut DOUBLE;
ALTER TABLE day_advice ADD recommended_review DOUBLE;
ALTER TABLE day_advice ADD unseen VARCHAR;
ALTER TABLE night_advice ADD review_cut DOUBLE;
ALTER TABLE night_advice ADD recommended_review DOUBLE;

-- The terms of the ratio of outcome rates above the cut, between flagged rows and passed ones.
-- Before them, the weight above the cut, how much of it was passed, and the logged random sample.
-- After them, the first two by counts, and each class's stakes above the cut, all and passed.
CREATE TABLE day_hold_outs (
    model VARCHAR NOT NULL,
    day DATE NOT NULL,
    above_weight DOUBLE NOT NULL,
    spared_weight DOUBLE NOT NULL,
    sample_rows BIGINT NOT NULL,
    sample_cost DOUBLE NOT NULL,
    held_out_rows DOUBLE NOT NULL,
    treated_rate DOUBLE NOT NULL,
    held_out_rate DOUBLE NOT NULL,
    rate_variance DOUBLE NOT NULL,
    above_rows DOUBLE NOT NULL,
    spared_rows DOUBLE NOT NULL,
    above_miss DOUBLE NOT NULL,
    spared_miss DOUBLE NOT NULL,
    miss_squares DOUBLE NOT NULL,
    above_alarm DOUBLE NOT NULL,
    spared_alarm DOUBLE NOT NULL,
    alarm_squares DOUBLE NOT NULL
);

CREATE VIEW advice AS
SELECT
    model, segment, as_of, advice, advice_reason, recommended, recommended_low, recommended_high,
    near_low, near_high, saving_per_day, extra_flagged_per_day, provisional, window_from, window_to,
    backfilled, recommended_review
FROM night_advice
ORDER BY model, segment, as_of;

CREATE OR REPLACE VIEW daily AS
WITH results AS (
    SELECT
        model, segment, day,
        sum(rows) FILTER (policy = 'in_use' AND action = 'flag') AS flagged,
        sum(positive_weight) FILTER (policy = 'in_use' AND action = 'flag') AS tp,
        sum(negative_weight) FILTER (policy = 'in_use' AND action = 'flag') AS fp,
        sum(positive_weight) FILTER (policy = 'in_use' AND action != 'flag') AS fn,
        sum(negative_weight) FILTER (policy = 'in_use' AND action != 'flag') AS tn,
        sum(rows) FILTER (policy = 'in_use' AND action = 'review') AS reviewed,
        sum(rows) FILTER (policy = 'overridden') AS overridden,
        sum(cost) FILTER (policy = 'overridden') AS cost_overridden,
        sum(cost) FILTER (policy = 'in_use' AND action != 'flag') AS cost_unflagged,
        sum(cost) FILTER (policy = 'in_use') AS cost,
        sum(cost) FILTER (policy = 'naive') AS cost_naive,
        sum(cost) FILTER (policy = 'bayes') AS cost_bayes,
        sum(cost) FILTER (policy = 'recommended') AS cost_recommended,
        sum(cost) FILTER (policy = 'shared') AS cost_shared,
        sum(cost) FILTER (policy = 'trivial') AS cost_trivial
    FROM day_results
    GROUP BY model, segment, day
), sight AS (
    -- A block that no setting declares takes some days' rows to notice.
    SELECT
        model, segment, day,
        NOT coalesce(hidden, FALSE) AND NOT coalesce(bool_or(unseen IN ('blind', 'undeclared_block')) OVER (
            PARTITION BY model, segment ORDER BY day ROWS BETWEEN CURRENT ROW AND 6 FOLLOWING
        ), FALSE) AS seen
    FROM day_totals JOIN day_advice USING (model, segment, day)
), figures AS (
    SELECT
        model, segment, day, seen, flagged, reviewed, overridden, cost_overridden, cost_unflagged, fn, tn,
        CASE WHEN seen THEN COLUMNS(['tp', 'fp', 'cost', 'cost_naive', 'cost_bayes']) END,
        CASE WHEN seen THEN COLUMNS(['cost_recommended', 'cost_shared', 'cost_trivial']) END
    FROM sight LEFT JOIN results USING (model, segment, day)
)
SELECT
    model, segment, day, rows, labelled, positives,
    settled_on IS NOT NULL AS settled,
    coalesce(own_threshold, threshold) AS threshold, tp, fp, fn, tn, figures.cost, cost_naive,
    CASE WHEN seen THEN best_threshold END AS best_threshold,
    CASE WHEN seen THEN best_cost END AS best_cost,
    bayes_threshold,
    recommended, recommended_low, recommended_high, advice, cost_recommended,
    advice_reason, near_low, near_high, saving_per_day, extra_flagged_per_day,
    binding_limit, limit_cost_per_day, window_from, window_days, baseline_threshold,
    cost_shared, cost_trivial, coalesce(n.cost, cost_provisional) AS cost_provisional, diagnosis,
    flagged / rows AS flag_rate,
    CASE WHEN fp < 0 THEN 1 ELSE tp / nullif(tp + fp, 0) END AS "precision",
    tp / nullif(tp + fn, 0) AS recall,
    cost_bayes,
    settled_on, settled_on_assumed, unsettled_reason,
    CASE
        WHEN labelled = 0 THEN 'no outcomes yet'
        WHEN NOT seen THEN 'flagged rows get no outcome, so what they cost is unknown'
        WHEN flagged IS NULL THEN 'no threshold is set'
        WHEN tp + fn = 0 THEN 'no positives, so no recall'
        WHEN tp + fp = 0 THEN 'no flagged row has an outcome, so no precision'
    END AS null_reason,
    coalesce(n.completeness, day_states.completeness, CASE WHEN settled THEN 1 END) AS completeness,
    n.low AS cost_provisional_low, n.high AS cost_provisional_high,
    review_threshold, CAST(reviewed AS BIGINT) AS reviewed, recommended_review,
    CAST(overridden AS BIGINT) AS overridden, cost_overridden, cost_unflagged
FROM day_totals JOIN day_states USING (model, day) JOIN day_advice USING (model, segment, day)
JOIN figures USING (model, segment, day)
LEFT JOIN day_nowcasts AS n USING (model, segment, day)
ORDER BY model, segment, day;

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
    saving_low DOUBLE,
    saving_high DOUBLE,
    settled_days INTEGER NOT NULL
);

CREATE VIEW changes AS
SELECT
    model, start AS "from", what, author AS "by", note, recorded_at, backdated, advice, recommended,
    saving, saving_low, saving_high, settled_days, settings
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

-- Where decisions are logged, the rows of each bin that got an action, and their part of its stakes.
ALTER TABLE day_bins ADD flagged BIGINT;
ALTER TABLE day_bins ADD reviewed BIGINT;
ALTER TABLE day_bins ADD flagged_miss DOUBLE;
ALTER TABLE day_bins ADD flagged_alarm DOUBLE;
ALTER TABLE day_bins ADD reviewed_miss DOUBLE;

CREATE OR REPLACE VIEW histograms AS
SELECT day_bins.* EXCLUDE (flagged, reviewed, flagged_miss, flagged_alarm, reviewed_miss)
FROM day_bins SEMI JOIN day_states USING (model, day);
