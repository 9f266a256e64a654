"""The catalogue of divergences: one record for each, from which everything else derives."""
