-- Each view of the attached stores.
select database_name, view_name from duckdb_views() where schema_name = 'main' and not internal
