"""Clutter: boxes, cylinders and blobs, on the workspace and on whatever else the camera sees."""

import mujoco
import numpy as np

from crossgap.perception import mjcf, shapes
from crossgap.perception.lens import Points
from crossgap.perception.look import Look, any_colours
from crossgap.perception.stage import Stage
from crossgap.perception.workspace import Workspace, first_hit

CROWDING = 0.3  # at most this many distractors for each object's worth of the image
TWIN_RATIO = 1.5  # of each side
HUDDLED = 12  # distractors at most, of which half stand in the workspace
_CAPSULE, _CYLINDER = int(mujoco.mjtGeom.mjGEOM_CAPSULE), int(mujoco.mjtGeom.mjGEOM_CYLINDER)


class Distractors:
    """Those that are `huddled` stand around the object, where a tile shows them."""

    def __init__(self, stage: Stage, workspace: Workspace, huddled: bool, unpainted: bool) -> None:
        self._stage, self._workspace = stage, workspace
        self._huddled, self._unpainted = huddled, unpainted
        model, count = stage.model, int(stage.scene.randomise.distractors)
        self.geoms = np.array([model.geom(f"{mjcf.PROP}{index}").id for index in range(count)], int)
        self._fill = shapes.fill(model, stage.geoms, stage.sides)
        self._colour = shapes.colours(model)[stage.geoms, :3].mean(axis=0)
        self._surfaces = _surfaces(stage, workspace) if count else np.zeros((0, 3))
        room = stage.crop.width * stage.crop.height / (np.pi * workspace.diameter**2 / 4)
        self._most = min(count, max(3, round(CROWDING * room)))

    def scatter(self, look: Look, rng: np.random.Generator) -> None:
        space, count = self._workspace, int(rng.integers(self._most // 4, self._most + 1))
        props = rng.permutation(self.geoms)[:count]
        near, flat, long = (rng.random(count) < share for share in (0.5, 0.25, 0.15))
        places = self._places(look, near, rng)
        farther = np.linalg.norm(places - look.camera.position, axis=1) / space.distance
        half = np.exp(rng.uniform(-1.2, 0.3, (count, 1)) + rng.normal(0, 0.35, (count, 3)))
        half *= space.radius / 3**0.5 * np.where(near, 1, farther)[:, None]
        half[flat, 2] *= 0.03
        half[long] *= np.where(near[long, None], (2.5, 0.3, 0.3), rng.permutation((6, 0.4, 0.4)))
        kinds = self._stage.model.geom_type[props]
        round_ = (kinds == _CAPSULE) | (kinds == _CYLINDER)
        half[round_, :2] = half[round_, :2].min(axis=1, keepdims=True)
        places[:, 2] += half[:, 2] + half[:, 0] * (kinds == _CAPSULE)
        apart = np.linalg.norm(places - look.anchor, axis=1) > 0.8 * space.radius + half.max(axis=1)
        colours = any_colours(count, rng)
        shown = apart & ~self._twins(kinds, half, colours)
        half[round_, 1] = half[round_, 2]  # MuJoCo's radius and half-length
        turns, upright = rng.normal(size=(count, 4)), rng.random(count) >= 0.15
        turns[upright, 1:3] = 0
        fields = look.fields
        fields["geom_size"][props], fields["geom_xpos"][props] = half, places
        fields["geom_xquat"][props] = turns / np.linalg.norm(turns, axis=1, keepdims=True)
        fields["geom_rgba"][props] = np.column_stack([colours, shown])

    def _places(self, look: Look, near: np.ndarray, rng: np.random.Generator) -> Points:
        """Of their feet."""
        space, count = self._workspace, len(near)
        anywhere = self._surfaces[rng.integers(len(self._surfaces), size=count)]
        beside = space.anchors[rng.integers(len(space.anchors), size=count)]
        beside[:, :2] += rng.normal(0, space.radius, (count, 3))[:, :2]
        beside[:, 2] -= self._stage.half_height
        if self._huddled:
            around = look.anchor[:2] + rng.normal(0, 2.5 * space.radius, (count, 2))
            close = rng.random(count) < HUDDLED / max(count, 1)
            beside[close, :2] = around[close]
        return np.where(near[:, None], beside, anywhere)

    def _twins(self, kinds: np.ndarray, half: Points, colours: Points) -> np.ndarray:
        """Those of the object's shape, size and colour, which no image could tell from it."""
        sides = self._stage.sides
        ratios = np.column_stack([np.sort(half[:, :2]) / np.sort(sides[:2]), half[:, 2] / sides[2]])
        sized = (np.abs(np.log(2 * ratios)) < np.log(TWIN_RATIO)).all(axis=1)
        shaped = np.abs(shapes.FILLS[kinds] - self._fill) < 0.1
        # Shading changes a colour's brightness far more than its hue.
        apart = np.log((colours + 0.15) / (self._colour + 0.15))
        coloured = (np.ptp(apart, axis=1) < 0.7) & (np.abs(apart.mean(axis=1)) < 0.7)
        return sized & shaped & (coloured | self._unpainted)


def _surfaces(stage: Stage, workspace: Workspace) -> Points:
    """What the camera sees through random pixels."""
    rng, lens = np.random.default_rng(0), stage.lens.cropped(stage.crop)
    camera = stage.posed(stage.middle).camera
    ways = lens.rays(rng.random((500, 2)) * (lens.width, lens.height)) @ camera.rotation.T
    lengths = np.array([first_hit(stage, camera.position, way, stage.body)[1] for way in ways])
    lengths = np.where(
        lengths < 0, 2 * workspace.distance, np.minimum(lengths, 5 * workspace.distance)
    )
    return camera.position + ways * lengths[:, None]
