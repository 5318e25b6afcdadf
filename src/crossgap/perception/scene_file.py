"""Read a scene.toml, and say where it is wrong."""

import dataclasses
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from crossgap.errors import CrossgapError
from crossgap.logs.settings import Table, read_toml
from crossgap.perception.lens import Box, Lens
from crossgap.perception.lens_file import checked, read_lens
from crossgap.perception.scene import NOTHING, STRENGTHS, Camera, Randomise, Scene

SceneSource = str | os.PathLike[str] | Scene

LENS_KEYS = ("calibration", "fovy_deg", "intrinsics")
POSE_KEYS = ("position", "look_at", "quaternion")
_CAMERA_KEYS = ("name", "size", "crop", "model", "distortion", *LENS_KEYS, *POSE_KEYS)
_MOVE_KEYS = ("body", "sampler", "at_rest")
_OTHER_COLUMNS = ("file", "visible", "confidence")
_UNITS = ("_m", "_deg")


def read_scene(source: SceneSource) -> Scene:
    if isinstance(source, Scene):
        return source
    path = Path(source).expanduser()
    base, written = path.resolve().parent, read_toml(path, "--scene")
    top = Table(written, "the top", ("mjcf", "camera", "move", "predict", "randomise"), str(path))

    def table(name: str, keys: tuple[str, ...]) -> Table:
        return Table(written.get(name, {}), f"[{name}]", keys, str(path))

    top.require(top.text("mjcf"), "mjcf", "the path of an MJCF file")
    top.require(isinstance(written.get("move"), dict), "move", "a table that says what moves")
    moved = tuple(key for key in written["move"] if key.endswith(_UNITS))
    move = table("move", (*_MOVE_KEYS, "x_m", "y_m", "z_m", "yaw_deg", "JOINT_deg", *moved))
    predict = table("predict", ("targets", "symmetry"))
    targets = predict.names("targets")
    valid = targets and len({*targets, *_OTHER_COLUMNS}) == len(targets) + len(_OTHER_COLUMNS)
    predict.require(valid, "targets", 'a list of different names, such as ["x_m", "y_m"]')
    return Scene(
        base / Path(top.text("mjcf")).expanduser(),
        _camera(table("camera", _CAMERA_KEYS), base),
        targets,
        move.text("body"),
        {key: _range(move, key) for key in moved},
        _sampler(move, base),
        move.names("at_rest"),
        predict.count("symmetry", 360) or 1,
        _randomise(table("randomise", ("all", "coloured", *STRENGTHS))),
    )


def quaternion_of(rotation: np.ndarray) -> tuple[float, ...]:
    """From a camera's right, down and forward, as columns, to MuJoCo's quaternion."""
    turn = Rotation.from_matrix(rotation * (1, -1, -1))
    return tuple(turn.as_quat(canonical=True, scalar_first=True).tolist())


def looking(position: tuple[float, ...], at: tuple[float, ...]) -> tuple[float, ...]:
    """The quaternion of a level camera. If it looks straight down, x is to its right."""
    forward = np.subtract(at, position) / math.dist(at, position)
    right = np.cross(forward, (0, 0, 1)) if any(forward[:2]) else np.array([1.0, 0, 0])
    right /= np.linalg.norm(right)
    return quaternion_of(np.stack([right, np.cross(forward, right), forward], 1))


def _range(move: Table, key: str) -> tuple[float, float]:
    ends = move.numbers(key)
    valid = len(ends) in (1, 2) and -math.inf < ends[0] <= ends[-1] < math.inf
    move.require(valid, key, "a number, or [low, high]")
    return ends[0], ends[-1]


def _sampler(move: Table, base: Path) -> str | None:
    if not (reference := move.text("sampler")):
        return None
    file, _, name = reference.rpartition(":")
    valid = file.endswith(".py") and (base / file).is_file()
    move.require(valid, "sampler", "path/to/file.py:function, for a file that exists")
    return f"{base / file}:{name}"


def _camera(camera: Table, base: Path) -> Camera:
    size = _whole(camera, "size", 2, "[width, height] in pixels")
    crop = _whole(camera, "crop", 4, "[left, top, width, height] in pixels")
    position = camera.vector("position", 3, "[x, y, z] in metres")
    quaternion = camera.vector("quaternion", 4, "[w, x, y, z]")
    camera.require(not quaternion or any(quaternion), "quaternion", "a rotation")
    if look_at := camera.vector("look_at", 3, "[x, y, z] in metres"):
        camera.require(position and position != look_at, "position", "given, apart from look_at")
        camera.require(not quaternion, "quaternion", "left out when look_at is given")
        quaternion = looking(position, look_at)
    lens = _lens(camera, size, base)
    return Camera(
        camera.text("name"), position, quaternion, size, lens, Box(*crop) if crop else None
    )


def _lens(camera: Table, size: tuple[int, ...], base: Path) -> Lens | None:
    given = [key for key in LENS_KEYS if key in camera.values]
    if len(given) > 1:
        raise CrossgapError(f"In {camera.file}, [camera] has {' and '.join(given)}. Keep one.")
    model, distortion = camera.text("model", ("pinhole", "fisheye")), camera.numbers("distortion")
    camera.require(not distortion or "intrinsics" in given, "intrinsics", "given with distortion")
    if file := camera.text("calibration"):
        return read_lens(base / file, size, None if model is None else model == "fisheye")
    camera.require(model != "fisheye" or "intrinsics" in given, "intrinsics", "given for a fisheye")
    if not given:
        return None
    camera.require(size, "size", "[width, height] in pixels")
    width, height = size
    if view := camera.vector("fovy_deg", 1, "an angle"):
        camera.require(0 < view[0] < 180, "fovy_deg", "between 0 and 180")
        return checked(Lens.of_view(width, height, view[0]))
    fx, fy, cx, cy = camera.vector("intrinsics", 4, "[fx, fy, cx, cy] in pixels")
    camera.require(model or len(distortion) != 4, "model", "given with four coefficients")
    return checked(Lens(width, height, fx, fy, cx, cy, distortion, model == "fisheye"))


def _whole(table: Table, key: str, length: int, what: str) -> tuple[int, ...]:
    numbers = table.vector(key, length, what)
    valid = all(one >= 0 and one.is_integer() for one in numbers) and all(numbers[-2:])
    table.require(valid, key, what)
    return tuple(map(int, numbers))


def _randomise(table: Table) -> Randomise:
    everything = table.values.get("all", True)
    table.require(isinstance(everything, bool), "all", "true or false")
    changes: dict[str, Any] = {"coloured": table.names("coloured")}
    for key in table.values.keys() & STRENGTHS:
        value = getattr(Randomise(), key) if table.values[key] is True else table.values[key]
        valid = isinstance(value, int | float) and 0 <= value <= STRENGTHS[key]
        table.require(valid, key, f"true, false, or a number from 0 to {STRENGTHS[key]}")
        changes[key] = float(value)
    return dataclasses.replace(Randomise() if everything else NOTHING, **changes)
