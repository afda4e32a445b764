"""From parsed snippets to packed rows of sub-tokens and graph nodes."""
