-- About how many rows each table of each attached store has.
select database_name, table_name, estimated_size from duckdb_tables() where schema_name = 'main'
