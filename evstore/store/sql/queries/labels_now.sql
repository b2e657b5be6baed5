-- A run's labels, if it ever had any.
select tags, note, excluded from labels where run = $run order by seq desc limit 1
