-- What was done with the whole model's rows on some days, and how that differed from the policy.
SELECT day, policy, action, rows, labelled, cost
FROM day_results
WHERE model = $model AND segment = $all AND day IN (SELECT unnest($days))
    AND policy IN ('in_use', 'overridden', 'unlisted')
