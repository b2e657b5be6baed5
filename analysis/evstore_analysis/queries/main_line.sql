-- The candidates $ids, which lead to a run's best. One whose whole content is stored needs no rebuilding.

select
    id, operator, element, edit, loss, judged.gain, idea, wins, games,
    id in (select id from log_kept where run = $run) as whole
from (from log_drawn where run = $run and id in (select unnest($ids::bigint[])))
left join (
    select id, max(idea) as idea, max(gain) as gain, sum(wins) as wins, sum(games) as games
    from results where run = $run group by id
) as judged using (id)
