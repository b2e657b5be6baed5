"""DuckDB connections to stores: attaching them safely, and showing them as one set of tables."""
