-- Quantiles of the inward scores, from which an unbounded score takes its grid.
SELECT quantile_disc(score * $sign, $quantiles) AS quantiles
FROM ({scores})
WHERE hash(row) % CAST($one_in AS UBIGINT) = 0
