"""One table for each language: which kinds of node play which part in the one tree walk."""
