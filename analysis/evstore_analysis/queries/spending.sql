-- What a run paid for: the calls to each model or agent, and the evaluations and games of each phase.

select 'calls to ' || coalesce(model, 'a model') as item, count(*) as count, sum(seconds) as seconds,
    sum(tokens) as tokens, sum(cost) as cost, null as phase
from model_calls where run = $run group by model
union all
select phase || ' evaluations', count(*), sum(seconds), null, null, phase from measurements where run = $run group by phase
union all
select phase || ' games', count(*), sum(seconds), null, null, phase from games where run = $run group by phase
order by seconds desc nulls last, item
limit 30
