-- The ancestors of a run's best. One whose whole content is stored needs no rebuilding.

select
    id, parent, round, operator, element, edit, loss, judged.gain, idea, wins, games,
    id in (select id from log_kept where run = $run) as whole
from lineage
left join (
    select id, max(idea) as idea, max(gain) as gain, sum(wins) as wins, sum(games) as games
    from results where run = $run group by id
) as judged using (id)
where run = $run and not lent
