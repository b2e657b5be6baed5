-- Every run, oldest first. A fork is as old as its forking.
with births as (
    select run, "at" from log_started
    union all
    select run, "at" from log_forked
)
select run from births where run is not null group by run order by max("at") nulls first, run
