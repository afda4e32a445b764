"""The encoder, its heads, and their files."""
