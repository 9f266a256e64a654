from tests.servers import duckdb, engine, mysql, postgres, sqlite  # noqa: F401
