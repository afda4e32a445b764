"""Finding clones in users' own files."""
