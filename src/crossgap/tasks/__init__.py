"""Built-in tasks. Importing this package registers them with Gymnasium."""

import gymnasium

gymnasium.register("crossgap/Cutting-v0", "crossgap.tasks.cutting.simulator:make")
gymnasium.register("crossgap/CuttingRig-v0", "crossgap.tasks.cutting.rig:make")
