-- The runs that a run was forked from, directly or not, under the names that they have now.
select coalesce(arg_min(l.run, l."at"), f.origin)
from log_forked as f
left join log_labelled as l on l.former_name = f.origin and l."at" > f."at" and l."at" > (
    select coalesce(max(born."at"), '-infinity') from log_forked as born where born.run = l.run
)
where f.run = $run
group by f.seq, f.origin
order by f.seq
