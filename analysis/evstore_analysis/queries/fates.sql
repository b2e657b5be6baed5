-- What became of each operator's draws, and what they gained. With several objectives, that counts points of the front.

select
    coalesce(operator, 'unnamed') as operator,
    case when no_op and admitted then 'no-op, admitted' when no_op then 'no-op' else outcome end as fate,
    count(*) as draws,
    coalesce(sum(gain) filter (gain > 0 and outcome in ('better', 'keep')), count(*) filter (outcome = 'front')) as gain
from /* attempts.sql */
where origin = 'draw'
group by all
