-- The end of a run's last checkpoint, and the state in it.
select s.seq, c.state
from (from log_checkpointed where run = $run and seq = (select max(seq) from log_checkpointed where run = $run)) as c
join log_seal as s using (run, seq)
