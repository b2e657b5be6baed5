-- Lines are removed, and then put back.

-- A bracket, a keyword or a comment comes back by chance. A code search's own mutations cost no call.
with recursive lines as (
    select run, id, line, change from changed_lines
    where length(line) >= 8 and regexp_matches(line, '\w\W+\w') and not regexp_matches(line, '^(#|//|/?\* )')
        and (run in (select run from run_settings where rules is null) or (run, id) in (select run, id from log_called))
),
added as (
    from lines where change > 0
),
removed as (
    from lines where change < 0
),
ancestors (run, id, ancestor, steps) as (
    select run, id, parent, 1 from log_drawn semi join (from added semi join removed using (run, line)) using (run, id)
    union all
    select a.run, a.id, d.parent, steps + 1
    from ancestors as a join log_drawn as d on d.run = a.run and d.id = a.ancestor
    where steps < 50 and d.parent is not null
),
restored as (
    select distinct a.run, a.id, r.line
    from ancestors as a
    join removed as r on r.run = a.run and r.id = a.ancestor
    semi join added as n on n.run = a.run and n.id = a.id and n.line = r.line
),
edits as (
    select run, id, count(*) as lines, count(restored.line) as restored
    from added left join restored using (run, id, line)
    group by all
),
counted as (
    select
        run, count(*) as edits, count(*) filter (restored >= lines / 4) as draws, sum(lines)::bigint as lines_added,
        sum(restored)::bigint as lines_restored, min(id, 5) filter (restored >= lines / 4) as ids,
        sum(tokens) filter (restored >= lines / 4) as tokens, sum(dollars) filter (restored >= lines / 4) as dollars
    from edits
    left join (select run, id, sum(tokens) as tokens, sum(cost) as dollars from model_calls group by all) using (run, id)
    group by run
),
commonest as (
    select run, first(line order by times desc, line) as line
    from (select run, line, count(*) as times from restored group by all)
    group by run
)
select
    run,
    format(
        'In {:,} of {:,} edits, a quarter or more of the added lines had been removed by an ancestor. In all, {:,} of {:,} added lines ({:.0f}%) came back, most often "{}".',
        draws, edits, lines_restored, lines_added, 100 * lines_restored / lines_added, left(line, 80)
    ) as evidence,
    'Show the proposer what earlier edits removed and what that did to the score. If the score is noisy, the search may be walking back and forth on luck.' as change,
    draws, tokens, dollars, ids, lines_restored / lines_added as share, lines_restored, lines_added, line
from counted join commonest using (run)
where draws >= 3 and draws >= 0.2 * edits
