-- One segment's labelled rows by day and by band of score. Band n starts at the nth of $starts.
SELECT
    day,
    len(list_filter($starts, lambda start: start <= edge)) - 1 AS band,
    sum(positive_weight) AS observed,
    sum(positive_weight + negative_weight) AS weight,
    sum((positive_weight + negative_weight) * score_sum / weight) AS score_sum
FROM day_bins
WHERE model = $model AND segment = $segment AND day BETWEEN $first AND $last
    AND positive_weight + negative_weight > 0
GROUP BY 1, 2
