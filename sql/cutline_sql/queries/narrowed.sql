-- Each open bin as at most two groups: its scores below its own cheapest cut, and the rest.
SELECT
    sweep, edge, min(score) AS score, sum(if_flagged) AS if_flagged, sum(if_passed) AS if_passed
FROM (
    SELECT
        *,
        min(CASE WHEN extra <= least_extra + rounding THEN score END)
            OVER (PARTITION BY sweep, edge) AS cut
    FROM (
        SELECT *, min(extra) OVER (PARTITION BY sweep, edge) AS least_extra
        FROM (
            SELECT
                *,
                coalesce(sum(if_passed - if_flagged) OVER (
                    PARTITION BY sweep, edge ORDER BY score
                    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
                ), 0) AS extra
            FROM ({contenders}) AS c
            JOIN (SELECT DISTINCT sweep, rounding FROM open_bins) AS r USING (sweep)
        )
    )
)
GROUP BY sweep, edge, score >= cut
