"""Batched weighted sparse coding. Rows are samples, and rows are atoms."""
