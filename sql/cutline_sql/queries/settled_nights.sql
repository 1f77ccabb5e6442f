-- Gives each night that has no advice yet that of the latest window to have settled by then.
INSERT INTO night_advice BY NAME
WITH nights AS (
    SELECT segment, first + CAST(unnest(range($last - first + 1)) AS INTEGER) AS as_of
    FROM (
        SELECT segment, greatest(min(day), $first) AS first
        FROM day_advice
        WHERE model = $model
        GROUP BY segment
    )
), given AS (
    SELECT segment, available_on, max(max(day)) OVER (PARTITION BY segment ORDER BY available_on) AS day
    FROM day_advice
    WHERE model = $model AND available_on IS NOT NULL
    GROUP BY segment, available_on
), comparable AS (
    SELECT n.segment, as_of, CASE WHEN len(list_filter(
        CAST($retrains AS DATE[]), lambda start: day < start AND start <= as_of
    )) = 0 THEN day END AS day
    FROM (FROM nights ANTI JOIN (FROM night_advice WHERE model = $model) USING (segment, as_of)) AS n
    ASOF LEFT JOIN given AS g ON (n.segment = g.segment AND as_of >= available_on)
)
SELECT
    $model AS model, segment, as_of, as_of < $last AS backfilled, FALSE AS provisional,
    coalesce(advice, 'none') AS advice, coalesce(advice_reason, $unsettled) AS advice_reason,
    recommended, recommended_low, recommended_high, near_low, near_high, saving_per_day,
    extra_flagged_per_day, recommended_review, window_from, day AS window_to
FROM comparable
LEFT JOIN (FROM day_advice WHERE model = $model) USING (segment, day)
