-- The same candidate was paid for more than once.

with called as (
    select run, id, sum(tokens) as tokens, sum(cost) as dollars from model_calls group by all
),
-- Without content, a candidate is known by its parent, edit and loss. A drawing's draws cost too little
-- to be worth remembering.
known as (
    select
        run, id, origin, same_as_parent,
        -- A candidate may have measures and no loss: if it is not feasible, or has several objectives or none.
        loss is not null or verdict is null or (verdict != 'invalid' and kind in ('recorded', 'imported')) as measured,
        coalesce(fingerprint::hugeint, if(edit is not null and loss is not null, hash(parent, donor, operator, element, edit, loss), null)) as mark
    from (select run, id, origin, parent, donor, operator, element, edit, verdict, same_as_parent, loss, fingerprint from candidates)
    join (select run, kind from run_settings) using (run)
    where kind != 'svg' and mark is not null
),
tried as (
    select *, id > min(id) over (partition by run, mark) as again from known
),
-- An idea that came close plays again by design, and a repeat that a code search recognised is not scored.
paid as (
    select run, id, mark, again and not coalesce(same_as_parent, false) as again, tokens, dollars
    from tried
    left join called using (run, id)
    anti join (
        select run, id from results
        qualify lag(outcome) over (partition by run, improvement order by round, phase) in ('fitness-close', 'fitness-pass', 'stack-conflict')
    ) using (run, id)
    where origin = 'draw' and (
        called.id is not null
        or (run, id) in (select run, id from games)
        or (measured and (run, id) not in (select run, id from results where outcome = 'repeat'))
    )
),
counted as (
    select
        run, count(*) as paid, count(*) filter (again) as draws, count(distinct mark) filter (again) as candidates,
        sum(tokens) filter (again) as tokens, sum(dollars) filter (again) as dollars, min(id, 5) filter (again) as ids
    from paid group by run
)
select
    run,
    format('{:,} of {:,} paid draws ({:.0f}%) made a candidate that the run already had.', draws, paid, 100 * draws / paid) as evidence,
    if(
        kind in ('games', 'scores'),
        'The proposer keeps returning to the same programs. Give it more varied ideas, another model or a higher temperature.',
        'Keep each score under a hash of the content and look there before measuring. If repeats come late, the search has converged: restart it or make larger edits.'
    ) as change,
    draws, tokens, dollars, ids, draws / paid as share, candidates
from counted join run_settings using (run)
-- A population that converges repeats itself now and then, which matters less where no model is paid.
where draws >= 3 and draws >= paid * if(kind in ('recorded', 'imported') and run not in (select run from called), 0.25, 0.1)
