"""Adapt a policy trained in simulation to a real robot, from unlabelled logs."""
