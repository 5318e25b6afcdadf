"""A scene's model, and its poses: of the object, the joints and the camera."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np
from jaxtyping import Float

from crossgap.errors import CrossgapError, nearest
from crossgap.logs.terms import function_in_file
from crossgap.perception import mjcf, shapes
from crossgap.perception.lens import Points, Pose
from crossgap.perception.mount import mount_of
from crossgap.perception.scene import POSITION, YAW, Scene

_UNITS = {int(mujoco.mjtJoint.mjJNT_HINGE): "deg", int(mujoco.mjtJoint.mjJNT_SLIDE): "m"}


class Posed(NamedTuple):
    """The stage's `data` holds the geoms' poses until the next draw."""

    values: Mapping[str, float]
    camera: Pose
    anchor: Float[np.ndarray, " 3"]  # the object's origin, raised to half its height


class Stage:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        spec, plain = mjcf.load(scene.mjcf)
        self.joints = {
            f"{plain.joint(index).name}_{_UNITS[kind]}": index
            for index, kind in enumerate(plain.jnt_type.tolist())
            if kind in _UNITS and plain.joint(index).name
        }
        for name in (*scene.ranges, *scene.at_rest):
            self._check_name(name)
        self.body = self._find_body(plain)
        self._carried = _subtree(plain, self.body)
        own = self._carried[plain.geom_bodyid] & (plain.geom_type == mjcf.MESH)
        meshes = {plain.mesh(index).name for index in plain.geom_dataid[own]}
        self.model: Any = mjcf.with_props(spec, scene, meshes)
        self.data: Any = mujoco.MjData(self.model)
        self.geoms = np.flatnonzero(
            self._carried[self.model.geom_bodyid] & shapes.shown(self.model)
        )
        if not len(self.geoms):
            raise CrossgapError(
                f"The body {plain.body(self.body).name!r} has no visible geom. MuJoCo hides groups "
                "3 to 5, and geoms with an alpha of 0."
            )
        self._corners = shapes.corners(self.model, self.geoms)
        self.inner_points = shapes.inner_points(self.model, self.geoms)
        self.middle = {name: (low + high) / 2 for name, (low, high) in scene.ranges.items()}
        self._set_joints(self.middle)
        heights = self.outline()[:, 2] - self.data.xpos[self.body, 2]
        self.lift, self.half_height = (heights.max() + heights.min()) / 2, np.ptp(heights) / 2
        self.sides = np.ptp(self.outline(), axis=0)
        self.mount = mount_of(self.model, self.data, scene.camera)
        self.lens, self.crop = self.mount.lens, self.mount.crop
        if self._carried[self.mount.body]:
            raise CrossgapError("The camera rides on the object. In [move], name another body.")

    def draw(self, rng: np.random.Generator) -> Posed:
        values = {name: rng.uniform(*ends) for name, ends in self.scene.ranges.items()}
        return self.posed(values | self._sampled(rng))

    def posed(self, values: Mapping[str, float]) -> Posed:
        self._set_joints(values)
        data, origin = self.data, self.data.xpos[self.body]
        place = np.array([values.get(*pair) for pair in zip(POSITION, origin, strict=True)])
        half = np.radians(values.get(YAW, 0)) / 2
        turn = np.array([np.cos(half), 0, 0, np.sin(half)])
        for geom in self.geoms:
            mujoco.mju_rotVecQuat(data.geom_xpos[geom], data.geom_xpos[geom] - origin, turn)
            mujoco.mju_mulQuat(data.geom_xquat[geom], turn, data.geom_xquat[geom].copy())
        data.geom_xpos[self.geoms] += place
        values = {**values, **dict(zip(POSITION, place.tolist(), strict=True))}
        return Posed(values, self.mount.pose(data), place + np.array([0, 0, self.lift]))

    def targets(self, posed: Posed) -> list[float]:
        for name in self.scene.targets:
            if name not in posed.values:
                raise CrossgapError(
                    f"Nothing moves the target {name!r}. Give it a range in [move], or predict "
                    f"one of {nearest(name, posed.values)}."
                )
        return [posed.values[name] for name in self.scene.targets]

    def outline(self) -> Points:
        """The corners of the boxes around the object's geoms, as last posed."""
        return shapes.in_world(self._corners, self.data.geom_xpos, self.data.geom_xquat)

    def shows(self, target: str) -> bool:
        """Whether a target changes how the object looks, and not only where it is."""
        if target not in self.joints or target in self.scene.at_rest:
            return target == YAW
        return bool(self._carried[self.model.jnt_bodyid[self.joints[target]]])

    def _sampled(self, rng: np.random.Generator) -> dict[str, float]:
        if self.scene.sampler is None:
            return {}
        try:
            values = {name: float(value) for name, value in self._sampler(rng).items()}
        except CrossgapError:
            raise
        except Exception as error:
            raise CrossgapError(
                f"The scene's sampler failed: {error!r}. It takes a NumPy generator, and returns a "
                "dictionary of numbers."
            ) from error
        for name, value in values.items():
            if name not in self.scene.targets:
                self._check_name(name)
            if not np.isfinite(value):
                raise CrossgapError(f"The scene's sampler gave {value} for {name}. Mend it.")
        return values

    @functools.cached_property
    def _sampler(self) -> Any:
        sampler = self.scene.sampler
        return function_in_file(sampler) if isinstance(sampler, str) else sampler

    def _set_joints(self, values: Mapping[str, float]) -> None:
        model, data = self.model, self.data
        data.qpos = model.qpos0
        for name in values.keys() & self.joints.keys() - set(self.scene.at_rest):
            value = np.radians(values[name]) if name.endswith("_deg") else values[name]
            data.qpos[model.jnt_qposadr[self.joints[name]]] = value
        # Static geoms are placed only once, so this undoes what the last draw did to them.
        data.geom_xpos, data.geom_xquat = self._at_start
        mujoco.mj_kinematics(model, data)

    @functools.cached_property
    def _at_start(self) -> tuple[np.ndarray, np.ndarray]:
        mujoco.mj_kinematics(self.model, self.data)
        return self.data.geom_xpos.copy(), self.data.geom_xquat.copy()

    def _check_name(self, name: str) -> None:
        known = (*POSITION, YAW, *self.joints)
        if name not in known:
            raise CrossgapError(
                f"The scene moves {name!r}, which is no joint or coordinate. The nearest are "
                f"{nearest(name, known)}."
            )

    def _find_body(self, model: Any) -> int:
        """The one that is named, or else the last that carries all the joints to predict."""
        if self.scene.body:
            body = mjcf.index_of(model, "body", self.scene.body)
        else:
            turned = [self.joints[name] for name in self.scene.targets if name in self.joints]
            carriers = (
                body
                for body in range(model.nbody)
                if turned and _subtree(model, body)[model.jnt_bodyid[turned]].all()
            )
            body = max(carriers, default=0)
        if not body:
            raise CrossgapError('The scene names no object. Add body = "NAME" to [move].')
        return body


def _subtree(model: Any, root: int) -> np.ndarray:
    """For each body, whether it is `root` or hangs from it."""
    within = np.arange(model.nbody) == root
    for body in range(root + 1, model.nbody):
        within[body] = within[model.body_parentid[body]]
    return within
