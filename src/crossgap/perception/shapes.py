"""Points that stand for a model's geoms."""

import itertools
from typing import Any, NamedTuple

import mujoco
import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial.transform import Rotation

from crossgap.perception import mjcf
from crossgap.perception.lens import Points

INNER_POINTS = 64
# By geom type: plane, height field, sphere, capsule, ellipsoid, cylinder, box, mesh and SDF.
FILLS = np.array([1, 1, np.pi / 6, 0.65, np.pi / 6, np.pi / 4, 1, 1, 1])
_PLAIN = (0.5, 0.5, 0.5, 1)  # a geom of any other colour overrides its material's
_SIGNS = np.array(list(itertools.product((-1, 1), repeat=3)))


class Attached(NamedTuple):
    """Points, each in the frame of its geom."""

    geoms: Int[np.ndarray, " points"]
    points: Points


def colours(model: Any) -> Float[np.ndarray, "geoms 4"]:
    rgba = model.geom_rgba.copy()
    inherits = (model.geom_matid >= 0) & (rgba == _PLAIN).all(axis=1)
    rgba[inherits] = model.mat_rgba[model.geom_matid[inherits]]
    return rgba


def shown(model: Any) -> Bool[np.ndarray, " geoms"]:
    return (mjcf.SHOWN_GROUPS[model.geom_group.clip(0, 5)] > 0) & (colours(model)[:, 3] > 0)


def corners(model: Any, geoms: Int[np.ndarray, " some"]) -> Attached:
    """Points whose hull holds the geoms."""
    found = []
    for geom in geoms:
        if model.geom_type[geom] == mjcf.MESH:
            # A mesh's own frame is that of its inertia, and a box in it can stick far out.
            vertices = _triangles(model, geom).reshape(-1, 3)
            turn = Rotation.from_quat(model.geom_quat[geom], scalar_first=True).as_matrix()
            ways = np.array(list(itertools.product((-1, 0, 1), repeat=3))) @ turn
            found.append(vertices[[np.argmax(vertices @ way) for way in ways]])
        else:
            found.append(model.geom_aabb[geom, :3] + model.geom_aabb[geom, 3:] * _SIGNS)
    return Attached(np.repeat(geoms, [len(one) for one in found]), np.concatenate(found))


def inner_points(model: Any, geoms: Int[np.ndarray, " some"]) -> Attached:
    """Points that lie within the geoms' silhouette from any side, more in the larger geoms."""
    rng, half = np.random.default_rng(0), model.geom_aabb[geoms, 3:]
    area = (half * np.roll(half, 1, axis=1)).sum(axis=1)
    owners = rng.choice(geoms, INNER_POINTS, p=area / area.sum())
    ways = rng.normal(size=(INNER_POINTS, 3))
    points = 0.9 * ways / np.linalg.norm(ways, axis=1, keepdims=True) * model.geom_aabb[owners, 3:]
    for geom in np.unique(owners[model.geom_type[owners] == mjcf.MESH]):
        faces, count = _triangles(model, geom), int((owners == geom).sum())
        area = np.linalg.norm(np.cross(*(faces[:, 1:] - faces[:, :1]).swapaxes(0, 1)), axis=1)
        picked = faces[rng.choice(len(faces), count, p=area / area.sum())]
        points[owners == geom] = np.einsum("pv,pvk->pk", rng.dirichlet([3] * 3, count), picked)
    return Attached(owners, points)


def fill(model: Any, geoms: Int[np.ndarray, " some"], box: Float[np.ndarray, " 3"]) -> float:
    """The share of a box of these sides that the geoms fill, if they do not overlap."""
    volume = 0.0
    for geom in geoms:
        if model.geom_type[geom] == mjcf.MESH:
            volume += abs(np.linalg.det(_triangles(model, geom)).sum()) / 6
        else:
            volume += 8 * model.geom_aabb[geom, 3:].prod() * FILLS[model.geom_type[geom]]
    return float(volume / box.prod())


def in_world(
    attached: Attached, positions: Float[np.ndarray, "geoms 3"], turns: Float[np.ndarray, "geoms 4"]
) -> Points:
    matrices = np.empty((len(turns), 9))
    for geom in set(attached.geoms.tolist()):
        mujoco.mju_quat2Mat(matrices[geom], turns[geom])
    turned = matrices[attached.geoms].reshape(-1, 3, 3) @ attached.points[..., None]
    return positions[attached.geoms] + turned[..., 0]


def _triangles(model: Any, geom: int) -> Float[np.ndarray, "faces 3 3"]:
    mesh = model.geom_dataid[geom]
    faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    return model.mesh_vert[model.mesh_vertadr[mesh] + faces].astype(float)
