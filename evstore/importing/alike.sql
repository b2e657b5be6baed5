-- The imported runs that hold some of these candidates, and contradict none of them.
with probes as (
    select
        unnest($source_id::varchar[]) as source_id, unnest($fingerprint::bigint[]) as fingerprint,
        unnest($measures::double[][]) as measures
),
begun_alike as (
    select run from log_started
    where kind = 'imported' and settings = $settings and higher_is_better = $higher_is_better
        and random_seed is not distinct from $random_seed::bigint
)
select run
from log_drawn as d join probes as p using (source_id) semi join begun_alike using (run)
group by run
having bool_and(
    d.fingerprint is not distinct from p.fingerprint
    and list_sort([value for value in d.measures if value is not null]) = p.measures
)
order by count(*) desc, run
