-- One draw that crashed, or made nothing that could be measured. A drawing's invalid draws are left out.
-- id: The candidate.
-- cause: Its kind of failure, in words that others which failed alike share: numbers and paths are taken out.
-- detail: What was recorded of the failure, or else the candidate's idea.

with failed as (
    select run, id, regexp_replace(detail, '(?m)^(refused|left out): .*$', '', 'g') as detail, improvement as idea
    from log_judged
    where outcome in ('crash', 'no-reply')
    qualify seq = max(seq) over (partition by run, id)
    union all
    select run, id, j.detail, j.improvement
    from log_drawn left join log_judged as j using (run, id)
    where verdict = 'invalid' and run in (select run from log_started where kind in ('custom', 'recorded', 'imported'))
        and coalesce(j.outcome, '') not in ('crash', 'no-reply', 'refused')
),
said as (
    select
        run, id, idea, coalesce(detail, idea) as detail, concat_ws(chr(10), idea, failed.detail) as words,
        regexp_extract_all(failed.detail, '(?m)\b[\w.]*(?:Error|Exception)\b:.*$|\berror(?:\[\w+\])?: .*$')[-1] as raised,
        regexp_extract(failed.detail, '([^\n]*\S)\s*$', 1) as last_line
    from failed
),
named as (
    select run, id, detail, case
        when regexp_matches(coalesce(raised, words), '(?i)out of memory|\boom\b|MemoryError') then 'out of memory'
        when regexp_matches(coalesce(raised, words), '(?i)timed? ?out|time limit|\bhung\b') then 'timed out'
        when raised is not null then regexp_replace(raised, '^error: ', '')
        when regexp_matches(words, '(?i)\bnans?\b|diverg') then 'diverged'
        when regexp_matches(words, '(?i)\bassert') then 'an assertion failed'
        when regexp_matches(words, '(?i)(compil\w+|build) (error|fail)') then 'did not compile'
        when regexp_matches(words, '(?i)(checks?|tests?)[_ ]fail') then 'failed its checks'
        when regexp_matches(words, '(?i)\baborted\b|(stopped|killed) early') then 'stopped early'
        -- An agent's notes are lines of `name: text`, and most names promise no cause.
        when regexp_matches(last_line, '^(stderr|traceback|status|\w*reason): ') or not regexp_matches(last_line, '^[a-z_]+: ')
            then nullif(regexp_replace(last_line, '^[a-z_]+: ', ''), '')
    end as cause,
    -- Agents write what went wrong after a dash in the description.
    nullif(regexp_extract(idea, '\s(?:—|--)\s(.*?)(?:[.;]\s|$)', 1), '') as remark
    from said
)
select
    run, id,
    coalesce(
        left(regexp_replace(regexp_replace(trim(coalesce(cause, remark)), '\S*[/\\]\S*[/\\]', '', 'g'), '\b(0x[0-9a-f]+|\d[\d.]*|tmp\w{8})', 'N', 'g'), 120),
        'no cause recorded'
    ) as cause,
    detail
from named
order by run, id
