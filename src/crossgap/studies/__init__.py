"""The demo and the experiments."""
