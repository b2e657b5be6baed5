-- One line that a draw added to its parent's text or took out, without its indentation. A line that only moved has no row.
-- id: The candidate.
-- line: The line.
-- change: How many more times the candidate has it than its parent: 1 if it was added, and -1 if it was removed.

with edits as (
    select run, id, parent, edit, kind, coalesce(regexp_matches(edit, '(?m)^@@ -\d'), false) as is_diff
    from log_drawn join (select run, kind from log_started where kind not in ('svg', 'custom')) using (run)
    where origin = 'draw' and parent is not null
),
diffed as (
    select run, id, line[2:] as line, case line[1] when '+' then 1 else -1 end as change
    from (select run, id, unnest(string_split(edit, chr(10))) as line from edits where is_diff)
    where line[1] in ('+', '-') and not regexp_matches(line, '^(\+\+\+|---) ')
),
-- A code search writes each hunk as `old; lines -> new; lines`, and cuts a long edit short.
-- Where the lines hold arrows of their own, the middle one parts them.
hunks as (
    select run, id, string_split(unnest(string_split(edit, chr(10))), ' -> ') as parts
    from edits
    where kind not in ('recorded', 'imported') and not is_diff and not (length(edit) > 2000 and edit like '%...')
),
described as (
    select run, id, unnest(string_split(side, '; ')) as line, change
    from (
        select
            run, id, unnest([-1, 1]) as change,
            unnest([
                regexp_replace(array_to_string(parts[:len(parts) // 2], ' -> '), '^\S+\.\w+: ', ''),
                array_to_string(parts[len(parts) // 2 + 1:], ' -> ')
            ]) as side
        from hunks where len(parts) > 1
    )
    where side != 'nothing'
),
-- A recorded or imported content is one letter for its type, and then a text or JSON.
texts as (
    select run, id, case data[1:1]
        when 't'::blob then decode(data[2:])
        when 'j'::blob then case when data[2:2] = '{'::blob then array_to_string(decode(data[2:]) ->> '$.*', chr(10)) end
    end as text
    from log_kept
    where run in (select run from log_started where kind in ('recorded', 'imported'))
        and case data[1:1]
            when 't'::blob then contains(decode(data[2:]), chr(10)) and decode(data[2:]) not like '%<svg%'
            when 'j'::blob then contains(decode(data[2:]), '\n')
        end
),
compared as (
    select run, id, unnest(string_split(side, chr(10))) as line, change
    from (
        select e.run, e.id, unnest([-1, 1]) as change, unnest([theirs.text, ours.text]) as side
        from edits as e
        join texts as ours on ours.run = e.run and ours.id = e.id
        join texts as theirs on theirs.run = e.run and theirs.id = e.parent
        where not is_diff and ours.text is not null and theirs.text is not null
    )
)
select run, id, trim(line, e' \t\r') as line, sum(change)::int as change
from (from diffed union all from described union all from compared)
where trim(line, e' \t\r') != ''
group by all
having sum(change) != 0
