-- The wall time that a run has searched for.
select coalesce(max(elapsed_s), 0)
from (select run, elapsed_s from log_folded union all select run, elapsed_s from log_ended)
where run = $run
