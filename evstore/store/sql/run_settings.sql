-- The constants of one run, as they are after any fork.
-- kind: What was searched, or how the run was recorded.
-- random_seed: The seed of its dice.
-- settings: Every setting, as JSON.
-- rules: `before`, `after` or `custom`. NULL for a run that evstore did not drive.
-- higher_is_better: Whether a higher score is better. A loss is always better when lower.
-- operators: The operators that it started with.
-- policy_window: How many rounds the policy looks back on.
-- policy_floor: The least weight of an operator, unless there are too many for that.

with current as (
    select
        s.*,
        coalesce((select arg_max(r.settings, r.seq) from log_retuned as r where r.run = s.run), s.settings)::json as latest
    from log_started as s
),
armed as (
    select
        *,
        list_distinct(latest ->> ['screen', 'reward', 'colour', 'move', 'normalize', 'keep']) as arms
    from current
)
select
    run,
    kind,
    random_seed,
    latest as settings,
    case
        when kind in ('recorded', 'imported') then null
        when len(arms) = 1 then arms[1]
        else 'custom'
    end as rules,
    higher_is_better,
    operators,
    policy_window,
    policy_floor
from armed
