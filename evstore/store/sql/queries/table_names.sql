-- Each table and view of the attached stores.
select database_name, table_name from duckdb_tables() where schema_name = 'main'
union all
select database_name, view_name from duckdb_views() where schema_name = 'main' and not internal
