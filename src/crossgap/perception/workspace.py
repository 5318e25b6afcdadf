"""Where the object can be and how large it looks, measured over a scene's poses."""

from typing import NamedTuple

import mujoco
import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from crossgap.errors import CrossgapError
from crossgap.perception import shapes
from crossgap.perception.lens import Points, Pose
from crossgap.perception.mjcf import SHOWN_GROUPS
from crossgap.perception.stage import Posed, Stage

POSES, PROBED = 1000, 100
LEAST_SEEN = 0.25  # of the poses
LEAST_PIXELS = 8


class Workspace(NamedTuple):
    anchors: Points
    targets: Float[np.ndarray, "poses targets"]
    radius: float  # of a ball about the anchor that holds the object
    camera: Pose  # the mean one
    camera_moves: bool
    distances: Float[np.ndarray, " poses"]  # from the camera
    diameter: float  # in the photo's pixels, at the median distance
    seen: float  # the share of the poses in which the camera sees the object

    @property
    def distance(self) -> float:
        return float(np.median(self.distances))


def survey(stage: Stage) -> Workspace:
    """Refuses a scene whose object the camera cannot see."""
    rng, name = np.random.default_rng(0), stage.model.body(stage.body).name
    poses, radii, sights = [], [], []
    for index in range(POSES):
        poses.append(posed := stage.draw(rng))
        if index < PROBED:
            outline = stage.outline()
            radii.append(np.linalg.norm(outline - posed.anchor, axis=1).max())
            sights.append(_in_sight(stage, posed))
    framed, clear = np.mean(sights, axis=0).tolist()
    targets = np.array([stage.targets(posed) for posed in poses])
    anchors, radius = np.array([posed.anchor for posed in poses]), float(max(radii))
    places = np.array([posed.camera.position for posed in poses])
    turns = Rotation.from_matrix([posed.camera.rotation for posed in poses])
    distances = np.linalg.norm(anchors - places, axis=1)
    diameter = 2 * radius * stage.lens.fy / max(float(np.median(distances)), 1e-9)
    if radius > 1.5 * np.linalg.norm(np.ptp(outline, axis=0)) and not any(
        map(stage.shows, stage.joints)
    ):
        raise CrossgapError(
            f"The origin of {name!r} lies far from its geoms, which reach {radius:.3g} m from it. "
            "Move the geoms onto the origin, as `crossgap vision init` does."
        )
    if framed < LEAST_SEEN:
        raise CrossgapError(
            f"The camera cannot see {name!r}: it is outside the image or the crop in "
            f"{1 - framed:.0%} of its poses. Check the camera's pose and the ranges in "
            "[move], which are in metres."
        )
    if clear < LEAST_SEEN:
        raise CrossgapError(
            f"The camera cannot see {name!r}: other geoms hide it in {1 - clear:.0%} of "
            "its poses. Check its height, and what stands in front of the camera. Glass counts as "
            "opaque: give it an alpha of 0."
        )
    if diameter < LEAST_PIXELS:
        raise CrossgapError(
            f"The camera cannot see {name!r}: it is {diameter:.1f} pixels across, and needs "
            f"{LEAST_PIXELS}. Check its units, or move the camera closer."
        )
    if not np.ptp(targets, axis=0).any():
        raise CrossgapError("None of the targets ever changes. Give them ranges in [move].")
    moves = np.ptp(places, axis=0).max() > 1e-6 or (turns * turns[0].inv()).magnitude().max() > 1e-6
    camera = Pose(places.mean(axis=0), turns.mean().as_matrix())
    return Workspace(anchors, targets, radius, camera, bool(moves), distances, diameter, clear)


def first_hit(
    stage: Stage, start: np.ndarray, way: np.ndarray, without: int = -1
) -> tuple[int, float]:
    """The geom that a ray meets, or −1, and its distance."""
    geom = np.zeros(1, np.int32)
    distance = mujoco.mj_ray(stage.model, stage.data, start, way, SHOWN_GROUPS, 1, without, geom)
    return int(geom[0]), distance


def _in_sight(stage: Stage, posed: Posed) -> tuple[bool, bool]:
    """Whether much of the object is within the crop, and whether much is also unhidden."""
    points = shapes.in_world(stage.inner_points, stage.data.geom_xpos, stage.data.geom_xquat)[:12]
    lens, eye = stage.lens.cropped(stage.crop), posed.camera.position
    framed = lens.holds(lens.project(posed.camera.sees(points)))
    hits = [first_hit(stage, eye, point - eye) for point in points]
    clear = [geom in stage.geoms or not 0 <= share < 1 for geom, share in hits]
    return framed.mean() > 0.3, (framed & clear).mean() > 0.3
