-- A winner was chosen on so little evidence that it may be luck.

-- A result that has beaten the source in fresh games was no luck.
-- A stack's regression match speaks for an idea only if that was alone in it, and is paid for once.
with passed as (
    select
        f.run, f.round, f.id, f.improvement, f.games, f.wins, f.losses, r.games as shared_games, r.wins as shared_wins,
        r.losses as shared_losses, coalesce(c.same_as_parent, false) as no_op, count(*) over (partition by f.run, f.round) = 1 as alone
    from results as f
    join results as r on r.run = f.run and r.round = f.round and r.outcome = 'regression-pass'
    join candidates as c on c.run = f.run and c.id = f.id and c.admitted
    where f.outcome = 'fitness-pass' and (c.same_as_parent or f.run not in (select run from gains where proved))
),
promotions as (
    select * replace (wins + if(alone, shared_wins, 0) as wins, losses + if(alone, shared_losses, 0) as losses) from passed
),
-- The chance that a fair coin wins at least as many of the decided games.
tossed as (
    select *, list_sum([
        exp(lgamma(wins + losses + 1) - lgamma(k + 1) - lgamma(wins + losses - k + 1) - (wins + losses) * ln(2))
        for k in range(wins, wins + losses + 1)
    ]) as chance, count(*) over (partition by run) as promotions
    from promotions
),
lucky as (
    select
        run, count(*) as draws, any_value(promotions) as promotions, count(*) filter (no_op) as no_ops,
        sum(games + if(is_first, shared_games, 0)) as games, min(id, 5) as ids,
        first({'idea': improvement, 'wins': wins, 'losses': losses, 'chance': chance} order by chance desc, id) as worst
    from (select *, id = min(id) over (partition by run, round) as is_first from tossed where chance >= 0.1 or no_op)
    group by run
),
-- Scores of one candidate that differ show how noisy the evaluator is.
scored as (
    select
        run, id, count(*) as scores, avg(if(higher_is_better, score, -score)) as mean, var_pop(score) as spread,
        min(score) < max(score) as varies, min(check_number) as first_check
    from evaluations join run_settings using (run)
    where score is not null
    group by run, id
),
noise as (
    select
        run, sqrt(sum(spread * scores) / sum(scores - 1)) as deviation, first(id order by first_check, id) as first_id
    from scored group by run having bool_or(varies)
),
leads as (
    select
        n.run, deviation, [a.id, b.id] as ids, b.mean - a.mean as lead, b.scores,
        deviation * sqrt(1 / a.scores + 1 / b.scores) as error
    from noise as n
    join bests as r on r.run = n.run
    join scored as a on a.run = n.run and a.id = first_id
    join scored as b on b.run = n.run and b.id = r.id and b.id != a.id
)
select
    run,
    format(
        '{:,} of {:,} promotions could be luck{}. "{}" won {} and lost {}, which a coin matches {:.0f}% of the time.',
        draws, promotions, if(no_ops > 0, format(', and {:,} of them changed nothing', no_ops), ''),
        worst.idea, worst.wins, worst.losses, 100 * worst.chance
    ) as evidence,
    if(no_ops > 0, 'Turn the screen on with --rules after, and set', 'Set')
        || ' games = "auto" in evstore.toml. That plays on until a match is clear, and proves the result in fresh games.' as change,
    draws, games, ids, worst.chance as chance
from lucky
union all
select
    run,
    format(
        'The result leads the first candidate scored by {:.3g} (a mean of {}), but scores of one candidate vary by {:.3g}. The lead is {:.1f} standard errors.',
        lead, scores, deviation, lead / error
    ),
    'Score the leaders more often and choose by the mean, or make the evaluator less noisy.',
    1, null, ids, null
from leads where isfinite(error) and lead < 1.645 * error
