"""The humanoid NICO, which reaches for a cylinder on a table."""
