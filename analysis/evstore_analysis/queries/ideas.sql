-- The ideas of a search by games, those promoted first, with each of their tries. `no_op` says that the last changed nothing.

with own as (
    select improvement, round, id, phase, outcome, games, wins from results where run = $run and phase != 'regression'
),
stacked as (
    select own.improvement, r.round, r.id, r.phase, r.outcome, r.games, r.wins
    from own join results as r
        on r.run = $run and r.phase = 'regression' and r.round = own.round
        and contains(' + ' || r.improvement || ' + ', ' + ' || own.improvement || ' + ')
    where own.outcome = 'fitness-pass'
),
tries as (
    select
        improvement,
        list(
            struct_pack(id, outcome := if(outcome = 'screen-null-diff', 'no-op', outcome), games, wins, no_op := coalesce(same_as_parent, false))
            order by round, phase = 'regression', phase = 'stack'
        ) as tries
    from (from own union all from stacked)
    left join (select id, same_as_parent from log_drawn where run = $run) using (id)
    group by improvement
)
select improvement as idea, status, coalesce(same_as_parent, false) as no_op, id, tries
from (from improvements where run = $run)
left join tries using (improvement)
left join (select id, same_as_parent from log_drawn where run = $run) using (id)
order by status != 'promoted', no_op, number
