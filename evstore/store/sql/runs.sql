-- One run.
-- kind: `svg`, `games`, `scores`, `custom`, `recorded` or `imported`.
-- rules: `before`, `after` or `custom`. NULL for a run that evstore did not drive.
-- random_seed: The seed of its dice.
-- settings: Every setting and the budget, as JSON.
-- started: When it started or was forked, in UTC.
-- status: `finished`, `interrupted`, `halted`, `running`, or `killed` if its process died without a word.
-- reason: Why it stopped.
-- rounds: Its whole rounds.
-- draws: Its draws, without seeds and merges.
-- seconds: The search's wall time, over all resumes.
-- best: The id of its result.
-- best_score: The evaluator's score for that.
-- higher_is_better: Whether a higher score is better.
-- digest: The hash that names its history.
-- seal: The hash over all its events.
-- forked_from: The run that it was forked from.
-- forked_at: The first round that it played for itself.
-- workers: The workers that it last ran on.
-- about: Library versions and where its input came from, as JSON.
-- tags: Its tags, from `evstore label`.
-- note: Its note, from `evstore label`.
-- excluded: Whether `compare`, `audit` and `report` leave it out.

with launched as (
    select run, max(seq) as seq, arg_max(budget, seq) as budget, arg_max(workers, seq) as workers
    from log_launched group by run
),
ended as (
    from log_ended qualify row_number() over (partition by run order by seq desc) = 1
),
labelled as (
    from labels qualify row_number() over (partition by run order by seq desc) = 1
),
counted as (
    select run, count(*) filter (origin = 'draw') as draws, max(round) + 1 as rounds, max(seq) as seq
    from log_drawn group by run
),
folded as (
    select run, max(round) + 1 as rounds, max(elapsed_s) as elapsed_s from log_folded group by run
),
sealed as (
    select run, max(seq) as seq, arg_max(digest, seq) as digest, arg_max(seal, seq) as seal
    from log_seal group by run
)
select
    run,
    s.kind,
    s.rules,
    s.random_seed,
    json_merge_patch(s.settings, coalesce(launched.budget, '{}')) as settings,
    coalesce(forked."at", started."at") as started,
    case
        when ended.seq > coalesce(launched.seq, 0) then ended.status
        when s.kind = 'imported' or run in (from evstore_live) then 'running'
        else 'killed'
    end as status,
    case when ended.seq > coalesce(launched.seq, 0) then ended.reason end as reason,
    coalesce(folded.rounds, counted.rounds, 0) as rounds,
    coalesce(counted.draws, 0) as draws,
    greatest(folded.elapsed_s, ended.elapsed_s) as seconds,
    bests.id as best,
    bests.score as best_score,
    s.higher_is_better,
    case when sealed.seq >= coalesce(counted.seq, 0) then sealed.digest end as digest,
    case when sealed.seq >= coalesce(counted.seq, 0) then sealed.seal end as seal,
    forked.origin as forked_from,
    forked.round as forked_at,
    launched.workers,
    started.about::json as about,
    coalesce(labelled.tags, []) as tags,
    labelled.note,
    coalesce(labelled.excluded, false) as excluded
from run_settings as s
join log_started as started using (run)
left join launched using (run)
left join ended using (run)
left join forks as forked using (run)
left join labelled using (run)
left join counted using (run)
left join folded using (run)
left join bests using (run)
left join sealed using (run)
order by started, run
