-- What each segment's drift tests remembered on its last settled day before a date.
SELECT segment, max_by(memory, day)
FROM day_advice
WHERE model = $model AND day < $before AND memory IS NOT NULL
GROUP BY segment
