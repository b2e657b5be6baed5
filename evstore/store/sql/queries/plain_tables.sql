-- Each table and view of the attached stores, with its definition if it is a table without trigger or index.
select
    t.database_name,
    t.table_name,
    case when t.index_count = 0 and a.table_name is null then t.sql end
from duckdb_tables() as t
left join duckdb_triggers() as a on a.database_name = t.database_name and a.table_name = t.table_name
where t.schema_name = 'main'
union all
select database_name, view_name, null from duckdb_views() where schema_name = 'main' and not internal
