"""Simulators and rollouts."""
