-- One run that was forked from another.
-- origin: The run that it was forked from, under the name that it has now.
-- round: The first round that it played for itself.
-- at: When it was forked, in UTC.

with forked as (
    from log_forked qualify row_number() over (partition by run order by seq desc) = 1
)
select f.run, coalesce(arg_min(l.run, l."at"), f.origin) as origin, f.round, f."at"
from forked as f
left join labels as l on l.former_name = f.origin and l."at" > f."at"
group by f.run, f.origin, f.round, f."at"
