"""A scene's model, and its poses: of the object, the joints and the camera."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from crossgap.errors import CrossgapError, nearest
from crossgap.logs.terms import function_in_file
from crossgap.perception import mjcf, shapes
from crossgap.perception.lens import Box, Lens, Points, Pose
from crossgap.perception.lens_file import checked
from crossgap.perception.scene import POSITION, YAW, Scene

_TO_OPENCV = np.array([1.0, -1, -1])  # MuJoCo's cameras look along −z with y up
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
        self._check_names()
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
        self._mount, self._on_mount, self.lens = self._find_camera()
        self.crop = scene.camera.crop or Box(0, 0, self.lens.width, self.lens.height)
        left, top, width, height = self.crop
        if (
            left + width > self.lens.width
            or top + height > self.lens.height
            or min(self.crop[2:]) < 32
        ):
            raise CrossgapError(
                f"The crop {list(self.crop)} must lie within the {self.lens.width}×"
                f"{self.lens.height} image, with 32 pixels or more on each side."
            )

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
        mount = self._pose_of(self._mount)
        camera = Pose(
            mount.position + mount.rotation @ self._on_mount.position,
            mount.rotation @ self._on_mount.rotation,
        )
        values = {**values, **dict(zip(POSITION, place.tolist(), strict=True))}
        return Posed(values, camera, place + np.array([0, 0, self.lift]))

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

    def _pose_of(self, body: int) -> Pose:
        rotation = np.empty(9)
        mujoco.mju_quat2Mat(rotation, self.data.xquat[body])
        return Pose(self.data.xpos[body], rotation.reshape(3, 3))

    def _check_names(self) -> None:
        for name in (*self.scene.ranges, *self.scene.at_rest):
            self._check_name(name)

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

    def _find_camera(self) -> tuple[int, Pose, Lens]:
        """The body that carries it, its pose on that body, and its lens."""
        model, camera, index = self.model, self.scene.camera, None
        names = [model.camera(one).name for one in range(model.ncam)]
        own = [one for one, name in enumerate(names) if not name.startswith(mjcf.PROP)]
        if camera.name:
            index = mjcf.index_of(model, "camera", camera.name)
        elif not (camera.position and camera.quaternion and camera.lens):
            if len(own) != 1:
                raise CrossgapError(
                    f"The MJCF file has {len(own)} cameras. In [camera], give the name of one, or "
                    "a position, look_at, size and fovy_deg."
                )
            index = own[0]
        mujoco.mj_comPos(model, self.data)
        mujoco.mj_camlight(model, self.data)
        self.camera_name = None if index is None else names[index]
        mount = 0 if index is None else int(model.cam_bodyid[index])
        if self._carried[mount]:
            raise CrossgapError("The camera rides on the object. In [move], name another body.")
        position = np.array(camera.position or self.data.cam_xpos[index])
        if camera.quaternion:
            rotation = Rotation.from_quat(camera.quaternion, scalar_first=True).as_matrix()
        else:
            rotation = self.data.cam_xmat[index].reshape(3, 3)
        frame = self._pose_of(mount)
        local = Pose(frame.sees(position), frame.rotation.T @ rotation * _TO_OPENCV)
        return mount, local, camera.lens or _lens_of(model.camera(index), model, camera.size)


def _lens_of(camera: Any, model: Any, size: tuple[int, ...]) -> Lens:
    kind = mujoco.mjtProjection(model.cam_projection[camera.id])
    if kind != mujoco.mjtProjection.mjPROJ_PERSPECTIVE or model.cam_distortion[camera.id].any():
        raise CrossgapError(
            "The MJCF camera is not a plain pinhole. Give its lens in [camera], as a calibration "
            "file or as intrinsics."
        )
    own = model.cam_resolution[camera.id].tolist()
    width, height = size or (own if min(own) > 1 else (640, 480))
    lens = Lens.of_view(width, height, float(model.cam_fovy[camera.id]))
    if (sensor := model.cam_sensorsize[camera.id]).all():
        scale = max(width / sensor[0], height / sensor[1])
        fx, fy, right, down = (model.cam_intrinsic[camera.id] * scale).tolist()
        lens = Lens(width, height, fx, fy, lens.cx - right, lens.cy - down)
    return checked(lens)


def _subtree(model: Any, root: int) -> np.ndarray:
    """For each body, whether it is `root` or hangs from it."""
    within = np.arange(model.nbody) == root
    for body in range(root + 1, model.nbody):
        within[body] = within[model.body_parentid[body]]
    return within
