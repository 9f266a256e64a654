"""An optional capability of a source: give each row to a cluster where it lives, and return only sums."""
