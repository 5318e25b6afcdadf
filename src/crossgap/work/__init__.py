"""Whole-or-nothing results and progress."""
