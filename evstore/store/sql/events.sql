-- One event. Its fields are in the table log_* of its kind.
-- seq: Its place in the run's log, from 0 and without gaps.
-- kind: What happened.
-- round: The round that it belongs to, if any.
-- id: The candidate that it is about, if any.

select run, seq, origin as kind, round, id from log_drawn
union all select run, seq + 1, 'screen-verdict', round, id from log_drawn where verdict is not null
/* other kinds */
