"""Exact mathematics, in nats, with no I/O."""
