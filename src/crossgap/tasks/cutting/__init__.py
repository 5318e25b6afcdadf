"""Robotic cutting with a slitting saw."""
