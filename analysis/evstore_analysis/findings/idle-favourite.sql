-- An operator has far more of the draws than of the gain.

with spans as (
    select run, least(max(id) // 20 + 1, 5000) as width from candidates group by run
),
-- A sum taken in another order differs in its last digits, which is no gain.
stretches as (
    select
        run, operator, id // width as stretch,
        count(*) as draws, count(*) filter (gained) as gains, coalesce(sum(gain) filter (gained), 0) as gain
    from (select *, gain > 1e-12 * abs(loss) as gained from candidates) join spans using (run)
    where origin = 'draw' and operator is not null
    group by all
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
    select run, operator, sum(tokens) as tokens from model_calls join candidates using (run, id) group by all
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
    draws, tokens, operator, draw_share, gain_share
from shares join run_settings using (run) left join spent using (run, operator)
-- With few gains in all, an operator may have had none by chance.
where draw_share >= 0.15 and greatest(gain_share, steady_share) < draw_share / 5 and gain_share is not null and gains_due >= 5
