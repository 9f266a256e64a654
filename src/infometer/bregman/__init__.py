"""Clustering, neighbours and projection, each written once over a Bregman generator."""
