-- Each row's score in its own units, with the label to learn from. One with none weighs nothing.
SELECT{fields} score * $sign AS score, label,
    CASE WHEN learnt AND label IS NOT NULL THEN weight ELSE 0 END AS weight
FROM ({decided})
