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
CREATE TABLE day_hold_outs (
    model VARCHAR NOT NULL,
    day DATE NOT NULL,
    held_out_rows DOUBLE NOT NULL,
    treated_rate DOUBLE NOT NULL,
    held_out_rate DOUBLE NOT NULL,
    rate_variance DOUBLE NOT NULL
);

CREATE OR REPLACE VIEW advice AS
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
