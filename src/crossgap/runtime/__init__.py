"""On the robot."""
