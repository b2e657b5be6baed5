-- The views of the store that is being written anew.
select view_name from duckdb_views() where database_name = 'old' and schema_name = 'main'
