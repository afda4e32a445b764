"""From source text to tokens and data flow."""
