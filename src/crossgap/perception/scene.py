"""What a scene.toml says."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from crossgap.perception.lens import Box, Lens

POSITION, YAW = ("x_m", "y_m", "z_m"), "yaw_deg"

# Returns values by name, as in [move].
Sampler = Callable[[np.random.Generator], Mapping[str, float]]


@dataclass(frozen=True)
class Camera:
    """What is left out comes from the MJCF camera `name`."""

    name: str | None = None
    position: tuple[float, ...] = ()
    quaternion: tuple[float, ...] = ()  # MuJoCo's: w, x, y, z, looking along −z with y up
    size: tuple[int, ...] = ()
    lens: Lens | None = None
    crop: Box | None = None


def _strength(default: Any, most: float) -> Any:
    return field(default=default, metadata={"most": most})


@dataclass(frozen=True)
class Randomise:
    """0 turns each off. docs/scenes.md gives their meanings."""

    colours: float = _strength(0.1, 1)
    any_colour: float = _strength(0.4, 1)
    object_any_colour: float = _strength(0.0, 1)
    textures: float = _strength(0.7, 1)
    backgrounds: float = _strength(1.0, 1)
    lights: float = _strength(1.0, 1)
    camera_shift: float = _strength(0.007, 0.5)
    camera_deg: float = _strength(0.5, 45)
    lens: float = _strength(0.01, 0.3)
    size: float = _strength(0.1, 0.5)
    distractors: float = _strength(32, 200)
    exposure: float = _strength(0.7, 4)
    white_balance: float = _strength(0.2, 1)
    blur: float = _strength(0.9, 10)
    noise: float = _strength(0.03, 0.5)
    jpeg: float = _strength(0.5, 1)
    coloured: tuple[str, ...] = ()


STRENGTHS = {one.name: one.metadata["most"] for one in fields(Randomise) if one.metadata}
NOTHING = Randomise(**dict.fromkeys(STRENGTHS, 0))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Scene:
    mjcf: Path
    camera: Camera
    targets: tuple[str, ...]
    body: str | None = None
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    sampler: str | Sampler | None = None
    at_rest: tuple[str, ...] = ()  # joints whose drawn values are labels, and are not shown
    symmetry: int = 1
    randomise: Randomise = Randomise()

    def period(self, target: str) -> float:
        """The difference that counts as none, or 0 if there is no such."""
        return 360 / self.symmetry if target == YAW else 360.0 * target.endswith("_deg")
