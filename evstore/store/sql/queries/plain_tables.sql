-- The columns of each attached table that holds only data: no expression runs when it is read or written.
with active as (
    select database_name, table_name from duckdb_constraints()
    union all
    select database_name, table_name from duckdb_triggers()
)
select t.database_name, t.table_name, list([c.column_name, c.data_type] order by c.column_index)
from duckdb_tables() as t
join (from duckdb_columns() where not internal) as c using (database_oid, table_oid)
anti join active as a on a.database_name = t.database_name and a.table_name = t.table_name
where t.schema_name = 'main' and t.index_count = 0
group by all
having not bool_or(c.is_generated or c.column_default is not null)
