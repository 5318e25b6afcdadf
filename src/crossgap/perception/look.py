"""One draw of a scene, as the renderer takes it."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from crossgap.perception.lens import Pose

MODEL_FIELDS = (
    *("geom_size", "geom_rgba", "geom_matid", "geom_dataid"),
    *("mat_texid", "mat_texrepeat", "mat_specular", "mat_shininess"),
    *("light_castshadow", "light_ambient", "light_diffuse", "light_specular"),
)
DATA_FIELDS = ("geom_xpos", "geom_xquat", "light_xpos", "light_xdir")


@dataclass
class Look:
    """One draw of the scene. `fields` are named and shaped as in MuJoCo."""

    fields: dict[str, np.ndarray]
    camera: Pose
    anchor: Float[np.ndarray, " 3"]
    zoom: Float[np.ndarray, " 3"]  # multiplies points in the camera's frame
    size: float = 1.0


def any_colours(count: int, rng: np.random.Generator) -> Float[np.ndarray, "count 3"]:
    """Greys and pale colours are as common as vivid ones, as they are in a workshop."""
    vivid = rng.random((count, 1)) ** 0.7
    return vivid * rng.random((count, 3)) + (1 - vivid) * rng.uniform(-0.1, 1.1, (count, 1)).clip(
        0, 1
    )
