"""Stand-alone SQL for the catalogue's measures, for entropies, and for clusters."""
