-- One finished game. While its round goes on it is pending.
-- round: The round that played it.
-- id: The candidate that played its parent.
-- improvement: Its idea. Those of a stack are joined by ` + `.
-- phase: `fitness` for one idea, or `regression` for the stack of those that passed.
-- seed: What `{seed}` was.
-- winner: `candidate`, `parent` or `draw`.
-- seconds: How long it took.
-- replayed: Its first try crashed or timed out.
-- pending: Its round is not whole yet.

with whole as (
    select run, round, id, improvement, phase, seed, winner, seconds, replayed, false as pending, p.seq
    from log_played as p join log_judged using (run, round, id, phase)
),
waiting as (
    select
        run,
        round,
        (request ->> 'id')::bigint,
        request ->> 'improvement',
        request ->> 'phase',
        (request ->> 'seed')::bigint,
        answer ->> 'winner' as winner,
        (answer ->> 'seconds')::double,
        (request ->> 'replayed')::boolean,
        true,
        step
    from answers
    where kind = 'game' and pending and (answer ->> 'winner') is not null
)
select * exclude (seq) from (from whole union all from waiting) order by run, round, phase, id, seq
