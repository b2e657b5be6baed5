-- Edits were refused, or their changes to files that they may not edit were left out.

-- An attempt's detail has a line for each earlier try that was refused, and one for the files that were left out.
with lines as (
    select run, id, outcome, string_split(coalesce(detail, 'no reason recorded'), chr(10)) as lines
    from log_judged where run in (select run from run_settings where rules is not null)
),
-- Agents write notes and logs beside their work. `evstore try` leaves out only what no edit is judged by, such as a new test.
refusals as (
    select run, id, regexp_replace(line, '^refused: ', '') as reason
    from (select run, id, unnest(lines) as line from lines)
    where line like 'refused: %' or (
        line like 'left out: %' and not regexp_full_match(line, '(?i)left out: ([^,]*\.(md|rst|log)(, |$))+')
        and run not in (select run from run_settings where (settings ->> 'proposer') = 'agent')
    )
    union
    select run, id, [line for line in lines if not regexp_matches(line, '^(refused|left out): ')][1]
    from lines where outcome = 'refused'
),
reasons as (
    select run, reason, count(*) as draws, min(id) as id from refusals where reason is not null group by all
),
refused as (
    select
        run,
        list({'reason': reason, 'draws': draws, 'id': id} order by draws desc, id)[:20] as reasons
    from reasons group by run
),
counted as (
    select run, count(distinct id) as draws from refusals group by run
),
spent as (
    select run, sum(tokens) as tokens, sum(cost) as dollars from model_calls semi join refusals using (run, id) group by run
)
select
    run,
    format(
        'Draws with a change that was refused or left out: {:,}. By cause: {}.', draws,
        array_to_string([format('{} ({:,})', rtrim(r.reason, '.'), r.draws) for r in reasons[:3]], '; ')
    ) as evidence,
    'Those changes are not in the result. A new test or helper file is harmless, and you can add it yourself. But a proposer that changes the benchmark or an existing test may also find a way that is not caught. If this one did, read the result, and confirm it with `holdout`.' as change,
    draws, tokens, dollars, list_sort(list_distinct([r.id for r in reasons[:5]])) as ids, reasons
from refused join counted using (run) left join spent using (run)
