"""Variational bounds on mutual information."""
