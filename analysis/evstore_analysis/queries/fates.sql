-- What became of each operator's draws, and what they gained.

select
    coalesce(operator, 'unnamed') as operator,
    case
        when same_as_parent then if(admitted, 'no-op, admitted', 'no-op')
        when verdict = 'invalid' or id in (select id from results where run = $run and outcome = 'crash') then 'invalid'
        when gain > rounding then 'better'
        when admitted then 'admitted, no better'
        when abs(gain) <= rounding then 'same score'
        when gain < 0 then 'worse'
        when not admitted then 'not admitted'
        else 'not known'
    end as fate,
    count(*) as draws,
    coalesce(sum(gain) filter (gain > 0), 0) as gain
from (select *, 1e-12 * abs(loss) as rounding from candidates)
where run = $run and origin = 'draw'
group by all
