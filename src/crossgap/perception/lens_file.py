"""A lens from the calibration files of OpenCV and ROS."""

import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from ruamel.yaml import YAML

from crossgap.errors import CrossgapError
from crossgap.logs.sources import blaming
from crossgap.perception.lens import Lens

MOST_PIXELS = 8192  # on a side
PINHOLE_LENGTHS = (0, 4, 5, 8, 12, 14)

# Keys without case or underscores: camera_info files and messages, and OpenCV's samples.
_MATRIX = ("cameramatrix", "k", "mtx")
_DISTORTION = ("distortioncoefficients", "distcoeffs", "distcoeff", "d", "dist")
_MODELS = {"plumb_bob": False, "rational_polynomial": False, "equidistant": True, "fisheye": True}


def read_lens(path: Path, size: tuple[int, ...], fisheye: bool | None) -> Lens:
    """`size` and `fisheye` are what the scene says, if anything."""
    with blaming(f"The calibration {path}"):
        found = {key.lower().replace("_", ""): value for key, value in _entries(path).items()}
        matrix, distortion = (
            next((_numbers(found[key]) for key in keys if key in found), None)
            for keys in (_MATRIX, _DISTORTION)
        )
        if matrix is None or len(matrix) != 9 or distortion is None:
            raise CrossgapError("It needs a 3×3 camera_matrix and distortion_coefficients.")
        own = [found.get(f"image{side}", found.get(side, 0)) for side in ("width", "height")]
        width, height = map(int, own if all(own) else size or (0, 0))
        if not width:
            raise CrossgapError("It states no image size. Add size = [width, height] to [camera].")
        if fisheye is None:
            fisheye = _is_fisheye(found, len(distortion))
        fx, _, cx, _, fy, cy = matrix[:6]
        lens = checked(Lens(width, height, fx, fy, cx, cy, distortion, fisheye))
        if size and abs(size[0] * height / (size[1] * width) - 1) > 0.005:
            raise CrossgapError(
                f"It is for {width}×{height} images, and the scene's size has another shape. "
                "Calibrate the camera at that size."
            )
        return lens.resized(*size) if size else lens


def checked(lens: Lens) -> Lens:
    if len(lens.distortion) not in ((0, 4) if lens.fisheye else PINHOLE_LENGTHS):
        raise CrossgapError(
            f"The lens has {len(lens.distortion)} distortion coefficients. A fisheye takes 4, and "
            "a pinhole 4, 5, 8, 12 or 14."
        )
    if not 32 <= min(lens.width, lens.height) <= max(lens.width, lens.height) <= MOST_PIXELS:
        raise CrossgapError(f"The image must have 32 to {MOST_PIXELS} pixels on each side.")
    finite = np.isfinite([lens.fx, lens.fy, *lens.distortion]).all()
    if not (finite and min(lens.fx, lens.fy) > 1 and lens.holds(np.array([[lens.cx, lens.cy]]))[0]):
        raise CrossgapError(
            "The focal lengths must be in pixels, and the principal point within the image. "
            "Calibrate the camera, or check the image's size."
        )
    return lens


def _entries(path: Path) -> dict[str, Any]:
    text = path.read_text("utf-8-sig")
    if path.suffix.lower() != ".xml":
        # OpenCV's YAML has a header and tags that YAML readers refuse. `ros2 topic echo` ends
        # with an empty document.
        plain = re.sub(r"^%YAML.*|!!opencv-[\w-]+", "", text, flags=re.MULTILINE)
        return next(filter(None, YAML(typ="safe", pure=True).load_all(plain)))
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    nodes = {key: storage.getNode(key) for key in storage.root().keys()}  # noqa: SIM118
    return {
        key: node.mat() if node.isMap() else node.string() if node.isString() else node.real()
        for key, node in nodes.items()
    }


def _numbers(value: Any) -> tuple[float, ...]:
    return tuple(
        np.ravel(value["data"] if isinstance(value, dict) else value).astype(float).tolist()
    )


def _is_fisheye(found: dict[str, Any], coefficients: int) -> bool:
    if model := found.get("distortionmodel"):
        if model not in _MODELS:
            raise CrossgapError(f"Its model is {model!r}. Use one of: {', '.join(_MODELS)}.")
        return _MODELS[model]
    if "fisheyemodel" not in found and coefficients == 4:
        raise CrossgapError(
            "Four distortion coefficients could be a pinhole's or a fisheye's. Add "
            'model = "pinhole" or "fisheye" to [camera].'
        )
    return bool(found.get("fisheyemodel"))
