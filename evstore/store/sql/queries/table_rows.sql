-- About how many rows each table has in all the attached stores together.
select table_name, sum(estimated_size) from duckdb_tables() group by table_name
