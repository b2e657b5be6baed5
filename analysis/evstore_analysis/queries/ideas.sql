-- The ideas of a search by games, those promoted first, with what each came to.

with tries as (
    select improvement, list(outcome order by round, phase) as outcomes, sum(wins) as wins, sum(losses) as losses
    from results where run = $run and phase != 'regression'
    group by improvement
)
select improvement, status, outcomes, wins, losses
from improvements left join tries using (improvement)
where run = $run
order by status != 'promoted', number
