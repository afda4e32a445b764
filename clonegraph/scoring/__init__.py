"""The one path from snippets to scores, shared by training, evaluation and detection."""
