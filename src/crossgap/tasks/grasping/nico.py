"""The arm's kinematics, and the grasping paper's rule for a valid pose. Angles are in degrees."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np
from jaxtyping import Bool, Float

SCENE = Path(__file__).with_name("scene.toml")
RANGES = {
    "l_shoulder_z_deg": (-75.38, -9.45),
    "l_shoulder_y_deg": (-39.69, 20.35),
    "l_arm_x_deg": (-3.91, 36.79),
    "l_elbow_y_deg": (35.30, 102.90),
    "l_wrist_z_deg": (0.0, 22.44),
    "l_wrist_x_deg": (-50.0, -8.84),
}
LOW, HIGH = np.array([0.2037, -0.2060, 0.5773]), np.array([0.4231, 0.1454, 0.6674])  # the palm's
BASELINE = (0, 0, 0, 90, 0, 0)  # the paper's L shape
MOST_ANGLE = 45


class Hands(NamedTuple):
    palm: Float[np.ndarray, "poses 3"]
    quaternion: Float[np.ndarray, "poses 4"]
    tip: Float[np.ndarray, "poses 3"]

    @property
    def angle(self) -> Float[np.ndarray, " poses"]:
        """Between the axes of this quaternion and the baseline's, whatever their signs."""
        axes = self.quaternion[:, 1:] / np.linalg.norm(
            self.quaternion[:, 1:], axis=1, keepdims=True
        )
        return np.degrees(np.arccos(np.minimum(np.abs(axes @ _baseline_axis()), 1)))

    @property
    def valid(self) -> Bool[np.ndarray, " poses"]:
        """The rule for drawing poses."""
        return self._within.all(axis=1) & (self.angle < MOST_ANGLE)

    @property
    def grasps(self) -> Bool[np.ndarray, " poses"]:
        """The rule for scoring them, on height and angle alone."""
        return self._within[:, 2] & (self.angle < MOST_ANGLE)

    @property
    def _within(self) -> Bool[np.ndarray, "poses 3"]:
        return (self.palm >= LOW) & (self.palm <= HIGH)


def hands(angles: Float[np.ndarray, "poses 6"]) -> Hands:
    model, data = _robot()
    palm, tip, found = data.body("palm"), data.site("tip"), np.empty((len(angles), 10))
    for row, pose in zip(found, np.radians(angles), strict=True):
        data.qpos[:6] = pose
        mujoco.mj_kinematics(model, data)
        row[:3], row[3:7], row[7:] = palm.xpos, palm.xquat, tip.xpos
    return Hands(*np.split(found, [3, 7], axis=1))


def any_poses(count: int, rng: np.random.Generator) -> Float[np.ndarray, "count 6"]:
    low, high = np.transpose(list(RANGES.values()))
    return rng.uniform(low, high, (count, len(RANGES)))


def sample(rng: np.random.Generator) -> dict[str, float]:
    """A valid pose, and the place on the table under its palm."""
    while True:
        drawn = hands(angles := any_poses(4, rng))
        for pose, (x, y, _) in zip(angles[drawn.valid], drawn.palm[drawn.valid], strict=True):
            return {**dict(zip(RANGES, pose, strict=True)), "x_m": x, "y_m": y}


@functools.cache
def _robot() -> tuple[Any, Any]:
    model = mujoco.MjModel.from_xml_path(str(SCENE.with_name("nico.xml")))
    return model, mujoco.MjData(model)


@functools.cache
def _baseline_axis() -> Float[np.ndarray, " 3"]:
    axis = hands(np.array([BASELINE])).quaternion[0, 1:]
    return axis / np.linalg.norm(axis)
