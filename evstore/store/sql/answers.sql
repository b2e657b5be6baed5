-- One paid answer: a proposal, a model's reply, a game or a score. It is saved as soon as it comes back.
-- round: The round that asked, or in which the draw that asked began.
-- lane: The lane that asked. In a search by score, the candidate.
-- step: Its place among that lane's questions.
-- kind: What was asked for.
-- key: What a resume or a fork finds it by.
-- request: The question, as JSON.
-- answer: The answer, as JSON.
-- seconds: How long it took.
-- pending: Its round is not whole yet, or its draw is not decided.

select
    run, round, lane, step, kind, key, request::json as request, answer::json as answer, seconds,
    round > coalesce(last_round, -1) or is_open is not null as pending
from log_answered
left join (select run, max(round) as last_round from log_folded group by run) using (run)
left join (
    select run, round, id as lane, true as is_open from log_assigned anti join log_drawn using (run, id)
) using (run, round, lane)
