"""Tables in SQL databases: the engine counts, and only counts move."""
