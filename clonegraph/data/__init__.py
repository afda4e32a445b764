"""From users' files to a pool of snippets and splits that share nothing."""
