"""Exact mathematics, with no I/O."""
