"""A simulated stand-in for NICO's real photos: the same room, path-traced by Mitsuba.

Materials, lights and the camera's response share nothing with the training renders, and the camera
is not quite where the scene says.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import mitsuba
import mujoco
import numpy as np
from jaxtyping import Float, UInt8
from scipy.spatial.transform import Rotation

from crossgap.perception.lens import Lens, Pose
from crossgap.perception.stage import Posed, Stage

HEAD = {"head_y_deg": 55.0, "head_z_deg": 0.0}
# The camera's faults, in its own frame: right, down and forward.
TURN_DEG, SHIFT_M, FOCAL = (1.5, -1.0, 0.7), (0.004, -0.003, 0.003), 1.015
WOBBLE_DEG = 0.4  # from photo to photo
SAMPLES = 4
_PINHOLE = Lens(254, 184, 106, 106, 132, 58)  # holds the fisheye's crop
_TO_MITSUBA = (-1, -1, 1)


def photos(
    stage: Stage, lens: Lens, rngs: Sequence[np.random.Generator], empty: bool
) -> tuple[UInt8[np.ndarray, "photos height width 3"], Float[np.ndarray, "photos targets"]]:
    """`lens` is the one that the scene believes in."""
    mitsuba.set_variant("scalar_rgb")
    rays = lens.all_rays().reshape(-1, 3) / (FOCAL, FOCAL, 1)
    where = _PINHOLE.project(rays).reshape(lens.height, lens.width, 2).astype(np.float32)
    materials, images, targets = _materials(), [], []
    for rng in rngs:
        posed = stage.posed({**stage.draw(rng).values, **HEAD})
        scene = mitsuba.load_dict(
            {
                "type": "scene",
                "integrator": {"type": "path", "max_depth": 3},
                "sensor": _sensor(_wrong_camera(posed, rng)),
                **_lights(rng),
                **_shapes(stage, materials, empty),
            }
        )
        light = np.array(
            mitsuba.render(scene, spp=SAMPLES, seed=mitsuba.UInt32(rng.integers(2**31)))
        )
        images.append(_developed(cv2.remap(light, where, None, cv2.INTER_LINEAR), rng))
        targets.append(stage.targets(posed))
    return np.array(images), np.array(targets)


def _wrong_camera(posed: Posed, rng: np.random.Generator) -> Pose:
    position, rotation = posed.camera
    turn = Rotation.from_rotvec(rng.normal(TURN_DEG, WOBBLE_DEG), degrees=True).as_matrix()
    return Pose(position + rotation @ SHIFT_M, rotation @ turn)


def _sensor(camera: Pose) -> dict[str, Any]:
    lens = _PINHOLE
    return {
        "type": "perspective",
        "fov": float(np.degrees(2 * np.arctan(lens.width / 2 / lens.fx))),
        "principal_point_offset_x": 0.5 - (lens.cx + 0.5) / lens.width,
        "principal_point_offset_y": 0.5 - (lens.cy + 0.5) / lens.height,
        "near_clip": 0.005,
        "sampler": {"type": "ldsampler", "sample_count": SAMPLES},
        "to_world": _placed(camera.position, camera.rotation * _TO_MITSUBA),
        "film": {
            "type": "hdrfilm",
            "width": lens.width,
            "height": lens.height,
            "rfilter": {"type": "tent"},
        },
    }


def _lights(rng: np.random.Generator) -> dict[str, Any]:
    """A warm lamp overhead, a cold window at the side, and daylight that comes and goes."""

    def panel(
        place: tuple[float, ...], side: float, radiance: np.ndarray, weight: int
    ) -> dict[str, Any]:
        facing = mitsuba.ScalarTransform4f().look_at(place, (0.3, 0, 0.56), (1, 0, 0))
        emitter = {"type": "area", "radiance": _rgb(radiance), "sampling_weight": weight}
        return {"type": "rectangle", "to_world": facing.scale(side), "emitter": emitter}

    day = rng.uniform(0.4, 1.4)
    return {
        "lamp": panel((0.9, -0.5, 2.3), 0.3, np.array([13, 11, 8]), 2),
        "window": panel((0.5, 1.8, 1.3), 0.5, day * np.array([5, 6, 8]), 1),
        "room": {
            "type": "constant",
            "radiance": _rgb(np.array([0.2, 0.21, 0.24]) * (0.5 + day / 2)),
        },
    }


def _materials() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    streaks = cv2.resize(rng.normal(size=(90, 5)), (512, 512), interpolation=cv2.INTER_CUBIC)
    wood = (
        np.array([0.62, 0.47, 0.3])
        * (1 + 0.07 * streaks + 0.03 * rng.normal(size=(512, 512)))[..., None]
    )
    carpet = np.array([0.1, 0.13, 0.11]) * rng.uniform(0.5, 1.5, (512, 512, 1))

    def plastic(colour: Any, roughness: float) -> Any:
        colour = np.asarray(colour, np.float32)
        picture = (
            {"type": "bitmap", "bitmap": mitsuba.Bitmap(colour), "raw": True}
            if colour.ndim > 1
            else _rgb(colour)
        )
        coat = {"type": "roughplastic", "diffuse_reflectance": picture, "alpha": roughness}
        return mitsuba.load_dict({"type": "twosided", "coat": coat})

    return {
        "table": plastic(wood, 0.15),
        "floor": plastic(carpet, 0.6),
        "chair": plastic((0.3, 0.17, 0.08), 0.3),
        "cylinder": plastic((0.6, 0.09, 0.03), 0.1),
        "": plastic((0.75, 0.74, 0.68), 0.25),
    }


def _shapes(stage: Stage, materials: dict[str, Any], empty: bool) -> dict[str, Any]:
    model, data, found = stage.model, stage.data, {}
    for index in range(model.ngeom):
        geom = model.geom(index)
        if geom.group > 2 or not geom.rgba[3] or (empty and index in stage.geoms):
            continue
        turn = Rotation.from_quat(data.geom_xquat[index], scalar_first=True).as_matrix()
        place, size = data.geom_xpos[index], geom.size
        kind = mujoco.mjtGeom(model.geom_type[index])
        if kind == mujoco.mjtGeom.mjGEOM_CYLINDER:
            axes, up = turn * size[[0, 0, 1]], turn[:, 2] * size[1]
            parts = [("cylinder", place - up, axes * (1, 1, 2)), ("disk", place + up, axes)]
        else:
            parts = [
                ("cube" if kind == mujoco.mjtGeom.mjGEOM_BOX else "rectangle", place, turn * size)
            ]
        for shape, origin, axes in parts:
            found[f"{shape}_{index}"] = {
                "type": shape,
                "to_world": _placed(origin, axes),
                "bsdf": materials[geom.name.partition("_")[0]],
            }
    return found


def _developed(light: np.ndarray, rng: np.random.Generator) -> UInt8[np.ndarray, "height width 3"]:
    """A webcam's automatic exposure, soft highlights, gamma and compression."""
    light = light * rng.uniform(0.3, 0.5) / light.mean()
    image = (255 * np.tanh(light) ** (1 / 2.2)).astype(np.uint8)
    saved = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return np.asarray(cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB))


def _placed(origin: np.ndarray, axes: np.ndarray) -> Any:
    return mitsuba.ScalarTransform4f(np.vstack([np.column_stack([axes, origin]), (0, 0, 0, 1)]))


def _rgb(values: np.ndarray) -> dict[str, Any]:
    return {"type": "rgb", "value": values.tolist()}
