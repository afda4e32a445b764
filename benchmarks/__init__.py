"""Timings beside the peers, and the plain method that the tests use as their oracle."""
