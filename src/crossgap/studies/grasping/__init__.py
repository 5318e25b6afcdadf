"""`crossgap study grasping`: the grasping paper's experiments, with Mitsuba for its robot."""
