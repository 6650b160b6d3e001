"""Writing, reading, analysing and replaying bags."""
