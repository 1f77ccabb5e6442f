-- Quantiles of the inward scores, from which an unbounded score takes its grid.
SELECT {quantiles}
FROM ({scores})
WHERE hash(row) % {one_in} = 0
