-- Whether the last process that drove a run never said how it ended. NULL if none has driven it.
select max(seq) > (select coalesce(max(seq), -1) from log_ended where run = $run) from log_launched where run = $run
