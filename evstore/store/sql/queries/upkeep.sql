-- The note that the store's last writer left.
select max(comment) from duckdb_tables() where database_name = 'store' and table_name = 'evstore_format'
