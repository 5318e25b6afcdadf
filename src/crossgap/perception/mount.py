"""A scene's camera: its lens and crop, and the body that carries it."""

from typing import Any, NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from crossgap.errors import CrossgapError
from crossgap.perception import mjcf
from crossgap.perception.lens import Box, Lens, Pose
from crossgap.perception.lens_file import checked
from crossgap.perception.scene import Camera

_TO_OPENCV = np.array([1.0, -1, -1])  # MuJoCo's cameras look along −z with y up


class Mount(NamedTuple):
    name: str | None  # of the MJCF camera, if one is used
    body: int
    on_body: Pose
    lens: Lens
    crop: Box

    def pose(self, data: Any) -> Pose:
        position, rotation = _pose_of(data, self.body)
        return Pose(position + rotation @ self.on_body.position, rotation @ self.on_body.rotation)


def mount_of(model: Any, data: Any, camera: Camera) -> Mount:
    """`data` holds the pose of the joints at which the scene states its camera."""
    index = _index_of(model, camera)
    mujoco.mj_comPos(model, data)
    mujoco.mj_camlight(model, data)
    name, body = (
        (None, 0) if index is None else (model.camera(index).name, int(model.cam_bodyid[index]))
    )
    if camera.quaternion:
        rotation = Rotation.from_quat(camera.quaternion, scalar_first=True).as_matrix()
    else:
        rotation = data.cam_xmat[index].reshape(3, 3)
    frame, position = _pose_of(data, body), np.array(camera.position or data.cam_xpos[index])
    lens = camera.lens or _lens_of(model.camera(index), model, camera.size)
    left, top, width, height = crop = camera.crop or Box(0, 0, lens.width, lens.height)
    if left + width > lens.width or top + height > lens.height or min(width, height) < 32:
        raise CrossgapError(
            f"The crop {list(crop)} must lie within the {lens.width}×{lens.height} image, with 32 "
            "pixels or more on each side."
        )
    on_body = Pose(frame.sees(position), frame.rotation.T @ rotation * _TO_OPENCV)
    return Mount(name, body, on_body, lens, crop)


def _index_of(model: Any, camera: Camera) -> int | None:
    if camera.name:
        return mjcf.index_of(model, "camera", camera.name)
    if camera.position and camera.quaternion and camera.lens:
        return None
    own = [one for one in range(model.ncam) if not model.camera(one).name.startswith(mjcf.PROP)]
    if len(own) != 1:
        raise CrossgapError(
            f"The MJCF file has {len(own)} cameras. In [camera], give the name of one, or a "
            "position, look_at, size and fovy_deg."
        )
    return own[0]


def _pose_of(data: Any, body: int) -> Pose:
    rotation = np.empty(9)
    mujoco.mju_quat2Mat(rotation, data.xquat[body])
    return Pose(data.xpos[body], rotation.reshape(3, 3))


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
