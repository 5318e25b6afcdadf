"""Translators: make simulated windows look real, then clone the expert on them."""
