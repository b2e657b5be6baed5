-- An operator has far more of the draws than of the gain.

with spans as (
    select run, least(max(id) // 20 + 1, 5000) as width, count(gain) > 0 as has_parents
    from log_drawn where origin = 'draw' group by run
),
-- Gains in different objectives or in a violation cannot be added, so there each step forward counts as 1.
weighed as (
    select run from objectives group by run having count(*) > 1
),
steps as (
    select run, id, if(run in (from weighed), 1, lag(losses[1]) over (partition by run order by id) - losses[1]) as step
    from advances
    where run in (from weighed union select run from spans where not has_parents)
),
-- A draw with no parent gains what it adds to the best, which cannot be set beside a gain over a parent.
-- A sum taken in another order differs in its last digits, which is no gain.
earned as (
    select run, operator, id // width as stretch, case
        when not has_parents then step
        when run in (from weighed) then (gain > 0)::int
        when gain > 2e-15 * abs(loss) then gain
    end as gain
    from log_drawn join spans using (run) left join steps using (run, id)
    where origin = 'draw' and operator is not null and (parent is not null or not has_parents)
),
stretches as (
    select run, operator, stretch, count(*) as draws, count(*) filter (gain > 0) as gains, coalesce(sum(gain), 0) as gain
    from earned group by all
),
-- Early gains dwarf late ones, so an operator is also judged by its share of each stretch of the run.
judged as (
    select *, gain / nullif(sum(gain) over (partition by run, stretch), 0) as part from stretches
),
operators as (
    select run, operator, sum(draws)::bigint as draws, sum(gains) as gains, sum(gain) as gain, sum(part) as part
    from judged group by all
),
shares as (
    select
        run, operator, draws,
        draws / sum(draws) over whole as draw_share,
        gain / nullif(sum(gain) over whole, 0) as gain_share,
        coalesce(part, 0) / sum(part) over whole as steady_share,
        draw_share * sum(gains) over whole as gains_due
    from operators
    window whole as (partition by run)
),
spent as (
    select run, operator, sum(tokens) as tokens, sum(cost) as dollars from model_calls
    join (select run, id, operator from log_drawn) using (run, id)
    group by all
)
select
    run,
    format('{} had {:.0f}% of the draws and made {:.1f}% of the gain.', operator, 100 * draw_share, 100 * gain_share) as evidence,
    case
        when 'before' in (settings ->> 'reward', settings ->> 'screen') and rules is not null
            then 'Reward by gain and charge every draw: --set reward=after --set screen=after.'
        when kind = 'recorded' then 'Draw it less or mend it. run.weights() gives weights that follow the gain per draw.'
        else 'Draw it less, mend it or drop it.'
    end as change,
    draws, tokens, dollars, operator, draw_share, gain_share
from shares join run_settings using (run) left join spent using (run, operator)
-- With few gains in all, an operator may have had none by chance.
-- Another program may keep a small operator for variety, as a genetic algorithm does mutation.
where draw_share >= if(rules is null, 0.3, 0.15) and greatest(gain_share, steady_share) < draw_share / 5 and gain_share is not null and gains_due >= 5
