-- The imported runs that hold some of these candidates, and contradict none of them.
with probes as (
    select unnest($ids::varchar[]) as source_id, unnest($losses::double[]) as loss,
        unnest($marks::bigint[]) as fingerprint
)
select run
from log_drawn as d join probes as p using (source_id)
where run in (select run from log_started where kind = 'imported' and settings = $settings)
group by run
having bool_and(d.loss is not distinct from p.loss and d.fingerprint is not distinct from p.fingerprint)
order by count(*) desc, run
