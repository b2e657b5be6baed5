-- Each candidate of a run, with one word for what became of it. `value` is its objective, in that one's own direction.

with judged as (
    select
        id,
        list(if(outcome = 'screen-null-diff', 'no-op', outcome) order by round, phase = 'regression', phase = 'stack') as outcomes,
        max(idea) as idea, max(split_part(detail, chr(10), 1)) filter (outcome = 'refused') as refusal,
        max(gain) as gain, max(low) as low, max(high) as high,
        sum(evaluations) as evaluations, sum(seconds) as seconds,
        arg_min(struct_pack(games, wins, losses), phase != 'fitness') filter (games > 0) as played
    from results where run = $run
    group by id
),
way as (
    select
        if(higher_is_better and kind not in ('svg', 'custom'), -1, 1) as sign, kind = 'games' as by_games,
        (select count(*) > 1 from objectives where run = $run and role = 'objective') as by_front
    from log_started where run = $run
),
-- The view also has a column for each measure, which may have any name.
own as not materialized (
    select id, origin, parent, donor, round, operator, edit, verdict, same_as_parent, admitted, loss, gain, feasible
    from candidates where run = $run
)
select
    id, origin, parent, donor, round, operator, idea, edit,
    case
        when origin = 'seed' and crashes.id is null then 'seed'
        when outcomes[-1] != 'scored' then outcomes[-1]
        when crashes.id is not null then 'crash'
        when same_as_parent then 'no-op'
        when verdict = 'invalid' then 'invalid'
        when not feasible then 'infeasible'
        when origin != 'draw' then origin
        when by_front and front.id is not null then 'front'
        when by_front then 'dominated'
        when loss is null then 'unmeasured'
        when abs(c.gain) <= 1e-12 * coalesce(abs(loss), 0) then 'same'
        when c.gain > 0 then 'better'
        when c.gain < 0 then 'worse'
        else 'measured'
    end as outcome,
    outcomes[:-2] as earlier_outcomes,
    coalesce(same_as_parent, false) as no_op,
    admitted,
    if(by_games, played.wins / played.games, sign * loss + 0) as value,
    loss,
    if(by_games or by_front or origin != 'draw' and outcomes is null, null, coalesce(judged.gain, c.gain)) as gain,
    low, high, evaluations, played.games as games, played.wins as wins, seconds, coalesce(cause, refusal) as cause
from own as c
cross join way
left join judged using (id)
left join (select id from log_advanced where run = $run) as front using (id)
left join (select id, min(cause) as cause from crashes where run = $run group by id) as crashes using (id)
