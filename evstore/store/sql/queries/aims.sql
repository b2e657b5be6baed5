-- One run with several objectives: where each is among its measures, and -1 for each that should rise.
select
    o.run,
    list(n.position order by o.position) as places,
    list(case when o.higher_is_better then -1 else 1 end order by o.position) as signs
from objectives as o join log_named as n using (run, name)
where o.role = 'objective'
group by o.run
having count(*) > 1
