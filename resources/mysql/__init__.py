"""The SQL database. It is MySQL, or SQLite or PostgreSQL in its place."""
