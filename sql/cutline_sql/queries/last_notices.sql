-- What a run had to say about each model, with the notes and warnings of any commands since.
SELECT model, level, message
FROM notices
WHERE run = $run OR (run > $run AND level != 'error')
GROUP BY model, level, message
ORDER BY min(rowid)
