-- The games won, drawn and lost by each of the 20 ideas that played most. Those of a null diff are set apart.

select
    improvement || if(same_as_parent, ' (no-op)', '') as idea,
    sum(wins) as won, sum(games - wins - losses) as drawn, sum(losses) as lost
from results join (select run, id, same_as_parent from log_drawn) using (run, id)
where run = $run and phase = 'fitness' and games > 0
group by all
order by sum(games) desc, 1
limit 20
