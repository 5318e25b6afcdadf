"""From a MuJoCo scene to a network that reads poses from photos."""
