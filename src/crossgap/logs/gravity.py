"""Take a tool's weight off a wrist sensor's force: equation 17 of the cutting paper."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from crossgap.errors import CrossgapError
from crossgap.logs.names import quoted
from crossgap.logs.recording import Column

G = 9.81


@dataclass(frozen=True)
class Gravity:
    """`fields` turn the sensor into the world: a quaternion x, y, z, w, or a rotation vector."""

    mass: float
    fields: tuple[str, ...]

    def compensate(
        self,
        force: Float[np.ndarray, "rows 3"],
        run: Mapping[str, Column],
        trial: slice,
        zeroed_at: int,
    ) -> Float[np.ndarray, "rows 3"]:
        """The external force in the world frame, from a sensor zeroed at the tick `zeroed_at`."""
        from scipy.spatial.transform import Rotation

        poses = np.column_stack([run[field] for field in self.fields])
        poses = np.vstack([poses[zeroed_at], poses[trial]])
        if len(self.fields) == 3:
            rotations = Rotation.from_rotvec(poses)
        elif np.all(abs(np.linalg.norm(poses, axis=1) - 1) < 0.1):
            rotations = Rotation.from_quat(poses)
        else:
            raise CrossgapError(
                f"{quoted(self.fields)} are not a unit quaternion at every tick. Check "
                "`orientation` under `gravity` in job.toml."
            )
        up = np.array([0.0, 0.0, 1.0])
        at_zeroing, now = rotations[0], rotations[1:]
        return now.apply(force) + self.mass * G * (up - now.apply(at_zeroing.inv().apply(up)))
