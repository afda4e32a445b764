"""Figures, intervals and the report for a finished run."""
