"""The KUKA LBR iiwa 14 R820, in m, kg and kg·m².

Links are from MuJoCo Menagerie's `kuka_iiwa_14` (BSD-3-Clause). Torque limits and rotor estimates
are from `iiwa_description` in RobotLocomotion/models.
"""

import numpy as np

from crossgap.robots.chain import Bodies, Chain

_SWAP = [[-1, 0, 0], [0, 0, 1], [0, 1, 0]]  # quaternion (0, 0, 1, 1)
_QUARTER = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]  # quaternion (1, 1, 0, 0)

CHAIN = Chain(
    offsets=np.array(
        [
            [0, 0, 0.1575],
            [0, 0, 0.2025],
            [0, 0.2045, 0],
            [0, 0, 0.2155],
            [0, 0.1845, 0],
            [0, 0, 0.2155],
            [0, 0.081, 0],
        ]
    ),
    orientations=np.array([np.eye(3), _SWAP, _SWAP, _QUARTER, _SWAP, _QUARTER, _SWAP], float),
    tip=np.array([0, 0, 0.045]),
)

BODIES = Bodies(
    masses=np.array([5.76, 6.35, 3.5, 3.5, 3.5, 1.8, 1.2]),
    centres=np.array(
        [
            [0, -0.03, 0.12],
            [0.0003, 0.059, 0.042],
            [0, 0.03, 0.13],
            [0, 0.067, 0.034],
            [0.0001, 0.021, 0.076],
            [0, 0.0006, 0.0004],
            [0, 0, 0.02],
        ]
    ),
    inertias=np.array(
        [
            [0.0333, 0.033, 0.0123],
            [0.0305, 0.011, 0.0304],
            [0.025, 0.0238, 0.0076],
            [0.017, 0.006, 0.0164],
            [0.01, 0.0087, 0.00449],
            [0.0049, 0.0036, 0.0047],
            [0.001, 0.001, 0.001],
        ]
    ),
)

TORQUE_LIMITS = np.array([320.0, 320, 176, 176, 110, 40, 40])

# Each rotor's inertia as its joint feels it: times the square of the gear ratio.
ROTOR_INERTIAS = np.array([160, 160, 160, 160, 100, 160, 160]) ** 2 * np.array(
    [1.321e-4] * 5 + [0.454e-4] * 2
)
