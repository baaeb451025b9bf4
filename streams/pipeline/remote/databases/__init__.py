"""Tables and queries, through SQLAlchemy."""
