-- What was said of a candidate when it was judged or crashed, such as its stderr.

select distinct detail from (
    select detail from results where run = $run and id = $id
    union all select detail from crashes where run = $run and id = $id
    union all select detail from measurements where run = $run and id = $id
)
where detail != ''
order by length(detail) desc
limit 5
