"""Measure information in data."""
