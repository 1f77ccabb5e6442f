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
LEFT JOIN results USING (model, segment, day)
ORDER BY model, segment, day;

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
