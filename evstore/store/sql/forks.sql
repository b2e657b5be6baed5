-- One run that was forked from another.
-- origin: The run that it was forked from, under the name that it has now. NULL if that was removed and another run has its name.
-- round: The first round that it played for itself.
-- at: When it was forked, in UTC.

with forked as (
    from log_forked qualify row_number() over (partition by run order by seq desc) = 1
),
renamed as (
    select f.run, coalesce(arg_min(l.run, l."at"), f.origin) as origin, f.round, f."at"
    from forked as f
    left join labels as l on l.former_name = f.origin and l."at" > f."at"
    group by f.run, f.origin, f.round, f."at"
)
select f.run, case when other."at" is null or other."at" = own."at" then f.origin end as origin, f.round, f."at"
from renamed as f
-- A fork has a copy of its origin's start.
left join log_started as own on own.run = f.run
left join log_started as other on other.run = f.origin
