"""Greedy selection: facility location, and exemplar patches for a dictionary."""
