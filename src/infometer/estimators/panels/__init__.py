"""Choosing columns that say the most together, on coarse codes whose joint tables stay well filled."""
