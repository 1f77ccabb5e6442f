-- The tables that hold a model's figures, as opposed to the record of what happened to it.
SELECT table_name
FROM duckdb_columns() JOIN duckdb_tables() USING (database_name, schema_name, table_name)
WHERE column_name = 'model' AND table_name NOT IN ('incident_log', 'notices', 'setting_edits')
