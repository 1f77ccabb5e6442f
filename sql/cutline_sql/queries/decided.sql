-- Each row in the shape of a group of one, with the action that the policy's rule gives it and the
-- action that was taken. An action is 0 to pass, 1 to review and 2 to flag.
SELECT
    *,
    {action} AS action,
    decider >= $naive AS flagged_naive,
    {flagged_bayes} AS flagged_bayes,
    TRUE AS learnt,
    FALSE AS held_out,
    {sums}
FROM (SELECT *, {rule} AS rule FROM ({binned}))
