-- A run's crashes by cause, the commonest first, with a few of the candidates and what one of them said.

select cause, count(*) as crashes, list_sort(list(id) filter (id is not null))[:8] as ids, arg_min(detail, id) as detail
from crashes
where run = $run
group by cause
order by crashes desc, cause
