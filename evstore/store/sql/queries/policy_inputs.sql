-- What `policy` reads, for the one round that the engine is about to play.
with asked as (
    select unnest(from_json($1::varchar, '{
        "round": "int", "window": "int", "floor": "double", "operators": ["varchar"],
        "charges": [{"round": "int", "operator": "varchar", "charged": "bigint", "reward": "bigint"}]
    }'))
),
charges as (
    select 0 as run, unnest(charges, recursive := true) from asked
),
offers as (
    select 0 as run, round, unnest(operators) as operator, "window" as policy_window, floor as policy_floor
    from asked
)
select operator, weight from (/* policy */)
