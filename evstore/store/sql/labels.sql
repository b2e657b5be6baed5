-- One use of `evstore label` on a run. A fork does not inherit its origin's labels.
-- seq: Its place in the run's log.
-- former_name: What the run was called until then, if this renamed it.
-- tags: The run's tags from then on.
-- note: The run's note from then on.
-- excluded: Whether the run was left out of comparisons, audits and reports from then on.
-- at: When, in UTC.

select run, l.seq, former_name, tags, note, excluded, "at"
from log_labelled as l
left join (select run, max(seq) as forked from log_forked group by run) using (run)
where l.seq > coalesce(forked, -1)
order by run, l.seq
