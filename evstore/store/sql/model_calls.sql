-- One call to a model or an agent.
-- epoch: The epoch that made it.
-- round: The round that made it.
-- id: The candidate that it was spent on, if any.
-- model: The model or agent.
-- prompt: What it was asked.
-- reply: What it said.
-- tokens: The tokens that it used, where known.
-- error: Why it gave nothing usable, if so.
-- seconds: How long it took.
-- gain: How far its candidate and that one's descendants moved the best score. NULL while pending.
-- pending: Its round is not whole yet.
-- cost: What it cost in dollars, as the server or agent said or as the price list says. NULL if not known.
-- prompt_tokens: How many of its tokens were read and not written.
-- summary: What the proposer said that it did.
-- stderr: The end of what an agent wrote to stderr.

with recursive moves as (
    select
        run, seq, id, root,
        greatest(0, (lag(score) over earlier - score) * case when higher_is_better then -1 else 1 end) as gain
    from log_chosen join (select run, higher_is_better from log_started) using (run)
    where run in (select run from log_called)
    window earlier as (partition by run order by seq)
),
drawn_by_calls as (
    select run from log_drawn semi join log_called using (run, id) where origin = 'draw'
),
-- Where only seeds come from calls, a move's root says all, and the long walk back is spared.
credited (run, seq, id, gain) as (
    select run, seq, case when run in (from drawn_by_calls) then id else root end, gain from moves where gain > 0
    union
    select c.run, c.seq, unnest([d.parent, case when d.origin = 'merge' then d.donor end]), c.gain
    from credited as c join log_drawn as d on d.run = c.run and d.id = c.id
),
gains as (
    select run, id, sum(gain) as gain from credited group by run, id
)
select
    a.run,
    c.epoch,
    a.round,
    c.id,
    a.request ->> 'model' as model,
    a.request ->> 'prompt' as prompt,
    a.answer ->> 'reply' as reply,
    try_cast(a.answer ->> 'tokens' as bigint) as tokens,
    a.answer ->> 'error' as error,
    a.seconds,
    case when a.pending then null else coalesce(g.gain, 0) end as gain,
    a.pending,
    try_cast(a.answer ->> 'cost' as double) as cost,
    try_cast(a.answer ->> 'prompt_tokens' as bigint) as prompt_tokens,
    a.answer ->> 'summary' as summary,
    a.answer ->> 'stderr' as stderr
from answers as a
left join log_called as c on c.run = a.run and c.key = a.key
left join gains as g on g.run = c.run and g.id = c.id
where a.kind = 'model'
order by a.run, a.round, a.lane, a.step
