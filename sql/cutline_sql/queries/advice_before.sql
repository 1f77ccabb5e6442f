-- The whole model's advice on the last night before a day.
SELECT advice, recommended
FROM night_advice
WHERE model = $model AND segment = $all AND as_of < $day
ORDER BY as_of DESC
LIMIT 1
