"""A part's mesh, and a first scene around it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import trimesh
from jaxtyping import Float
from scipy.spatial import KDTree

from crossgap.errors import CrossgapError
from crossgap.logs.sources import blaming

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
MOST_BYTES = 300 * 2**20
ROUND = 0  # the symmetry of a part that looks the same at every yaw
_SAMPLES = 60_000


class Part(NamedTuple):
    mesh: Any  # in metres, about the reference point
    size: Float[np.ndarray, " 3"]
    reference: Float[np.ndarray, " 3"]  # the middle of its box's base, in the file's own frame


def read_part(path: Path, units: str) -> Part:
    if path.suffix.lower() not in (".stl", ".obj") or not path.is_file():
        raise CrossgapError(f"There is no STL or OBJ file {path}. Give --mesh one.")
    with blaming(str(path)):
        if path.stat().st_size > MOST_BYTES:
            raise CrossgapError(f"It is over {MOST_BYTES >> 20} MB. Export it with fewer faces.")
        loaded = trimesh.load_mesh(path, skip_materials=True)
        if len(loaded.faces) < 4 or not loaded.extents.min() > 0:
            raise CrossgapError("It holds no solid shape. Export the part again.")
    reference = np.append(loaded.bounds[:, :2].mean(axis=0), loaded.bounds[0, 2])
    mesh = trimesh.Trimesh((loaded.vertices - reference) * METRES[units], loaded.faces)
    if mesh.volume < 0:  # the renderer skips faces that point inwards
        mesh.invert()
    return Part(mesh, mesh.extents, reference)


def symmetry_of(part: Part) -> int:
    """How many turns about z leave it as it was, to about 1% of its size."""
    points = trimesh.sample.sample_surface(part.mesh, _SAMPLES, seed=0)[0]
    tree, flat = KDTree(points), points[:5000, 0] + 1j * points[:5000, 1]
    # The axis of an odd symmetry is not the middle of the box.
    axis = complex(*part.mesh.centroid[:2])
    slack = 0.005 * np.linalg.norm(part.size) + 2 * (part.mesh.area / _SAMPLES) ** 0.5

    def holds(turns: float) -> bool:
        turned = axis + (flat - axis) * np.exp(2j * np.pi * turns)
        moved = np.column_stack([turned.real, turned.imag, points[: len(flat), 2]])
        return bool(np.mean(tree.query(moved, distance_upper_bound=slack)[0] > slack) < 0.002)

    orders = [order for order in range(1, 13) if all(holds(k / order) for k in range(1, order))]
    return ROUND if {7, 11} <= set(orders) else max(orders)


def about_its_axis(part: Part, units: str) -> Part:
    """A symmetric part's position is that of its axis, or it would depend on an unseen yaw."""
    shift = np.append(part.mesh.centroid[:2], 0)
    return Part(
        part.mesh.copy().apply_translation(-shift),
        part.size,
        part.reference + shift / METRES[units],
    )


def mjcf_text(table: tuple[float, ...]) -> str:
    return f"""<!-- The origin is the middle of the table's top, with z up. -->
<mujoco>
  <asset>
    <mesh name="part" file="part.obj" inertia="shell"/>
  </asset>
  <worldbody>
    <light pos="0 -1 3" dir="0 0.3 -1" directional="true"/>
    <geom name="floor" type="plane" pos="0 0 -0.75" size="0 0 1" rgba="0.3 0.3 0.32 1"/>
    <geom name="table" type="box" pos="0 0 -0.015" size="{table[0] / 2:g} {table[1] / 2:g} 0.015"
          rgba="0.75 0.68 0.55 1"/>
    <body name="part">
      <!-- With no rgba, the part is learned in every colour. Its true one helps among clutter. -->
      <geom type="mesh" mesh="part"/>
    </body>
  </worldbody>
</mujoco>
"""


def scene_text(part: Part, table: tuple[float, ...], symmetry: int) -> str:
    x, y = (max(side - part.size[:2].min(), side / 4) / 2 for side in table)
    away = max(1.1 * table[0], 1.2 * table[1]) + 2 * part.size[2]
    # A part that is small for its table needs more pixels.
    width = int(np.clip(64 * np.ceil(0.4 * away / np.linalg.norm(part.size)), 640, 1920))
    targets = (
        '["x_m", "y_m"]'
        if symmetry == ROUND
        else f'["x_m", "y_m", "yaw_deg"]\nsymmetry = {symmetry}'
    )
    return f"""mjcf = "scene.xml"

# This camera is a guess. Set size to that of your photos, then run `crossgap vision calibrate`.
[camera]
size = [{width}, {width * 3 // 4}]
fovy_deg = 50
position = [0, {-0.6 * away:.3g}, {0.8 * away:.3g}]
look_at = [0, 0, 0]

[move]
body = "part"
x_m = [{-x:.3g}, {x:.3g}]
y_m = [{-y:.3g}, {y:.3g}]
yaw_deg = [-180, 180]

[predict]
targets = {targets}
"""
