-- Edits that changed nothing were kept, rewarded, evaluated or played.

with programs as (
    select run from log_started
    where kind = 'imported' and ((about ->> 'suffix') = '.py' or run in (select run from log_judged))
),
no_ops as (
    select
        run, id, admitted, reward,
        -- A code search measures with its evaluator, and so do the tools whose programs are imported.
        front_score is not null or (loss is not null and (
            (kind = 'scores' and verdict = 'changed') or (fingerprint is not null and run in (from programs))
        )) as evaluated,
        played.games, played.seconds
    from (select run, id, origin, verdict, same_as_parent, admitted, reward, loss, fingerprint, front_score from candidates)
    join run_settings using (run)
    left join (select run, id, count(*) as games, sum(seconds) as seconds from games group by all) as played
        using (run, id)
    where origin = 'draw' and same_as_parent
),
paid as (
    select
        run,
        count(*) as draws,
        count(*) filter (admitted) as admitted,
        coalesce(sum(reward), 0) as reward,
        count(*) filter (evaluated) as evaluated,
        sum(games) as games,
        sum(seconds) as seconds,
        sum(tokens) as tokens,
        sum(dollars) as dollars,
        min(id, 5) as ids
    from no_ops
    left join (select run, id, sum(tokens) as tokens, sum(cost) as dollars from model_calls group by all) using (run, id)
    where admitted or evaluated or games > 0
    group by run
),
totals as (
    select
        run, avg(coalesce(same_as_parent, false)::int) as no_op_share, count(*) filter (admitted) as all_admitted,
        sum(reward) as all_reward
    from candidates
    where origin = 'draw' and run in (select run from paid)
    group by run
)
select
    run,
    concat_ws(
        ' ',
        format('Draws that changed nothing and were paid for: {:,}.', draws),
        if(admitted > 0, format('Admitted: {:,}, or {:.0f}% of all admissions.', admitted, 100 * admitted / all_admitted), null),
        if(reward > 0, format('Rewarded with {:.0f}% of all reward.', 100 * reward / all_reward), null),
        if(evaluated > 0, format('Sent to the evaluator: {:,}.', evaluated), null),
        format('Games played: {:,}.', games::bigint)
    ) as evidence,
    case
        when rules is not null then 'Run with --rules after, or ask what it would have changed: evstore fork DB --at ROUND --set screen=after --set reward=after.'
        when kind = 'recorded' then 'Admit and score a candidate only when its verdict is "changed". With content, run.is_no_op(parent, content) tells before you measure.'
        else 'Compare each candidate with its parent (a program by its AST) before evaluating it, and let a no-op earn nothing.'
    end as change,
    draws, seconds, tokens, dollars, games, ids, admitted, evaluated, reward / nullif(all_reward, 0) as reward_share
from paid join totals using (run) join run_settings using (run)
-- A sound genetic algorithm breeds clones, a fifth of its draws as it converges, and selects them as it would their parents.
where games > 0 or evaluated > 0 or (admitted >= 0.01 * all_admitted and (rules is not null or no_op_share >= 0.25))
