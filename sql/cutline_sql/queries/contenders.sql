-- For each sweep, what each distinct score costs in the bins that could hold its cheapest cut.
SELECT sweep, edge, score, sum(if_flagged) AS if_flagged, sum(if_passed) AS if_passed
FROM ({priced}) AS p
JOIN open_bins AS b USING (day, segment, edge)
WHERE label IS NOT NULL AND learnt AND score >= $from_score
GROUP BY sweep, edge, score
