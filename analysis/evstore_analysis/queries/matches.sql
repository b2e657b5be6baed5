-- The games won, drawn and lost by each of the 20 ideas that played most.

select improvement as idea, sum(wins) as won, sum(games - wins - losses) as drawn, sum(losses) as lost
from results
where run = $run and phase = 'fitness' and games > 0
group by improvement
order by sum(games) desc, improvement
limit 20
