-- The runs that hold all of these candidates, and the content of those that have one.
with wanted as (
    select unnest($ids::varchar[]) as source_id, unnest($marks::bigint[]) as mark
)
select run
from log_drawn join wanted using (source_id)
where mark is null or mark = fingerprint
group by run
having count(*) = (select count(*) from wanted)
order by run
