"""Photos as cameras save them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps

from crossgap.errors import CrossgapError
from crossgap.logs.sources import blaming
from crossgap.perception.lens import Lens

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
_UNREAD = (".heic", ".heif", ".dng", ".raw", ".cr2", ".nef", ".arw")
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")

Picture = Path | np.ndarray
# A folder, a file, or arrays of RGB.
PhotoSource = str | os.PathLike[str] | np.ndarray | Sequence[Any]


def find_photos(source: PhotoSource) -> dict[str, Picture]:
    """By name: a file's path within the folder, or an array's index."""
    if isinstance(source, np.ndarray) and source.ndim == 3 and source.shape[2] <= 4:
        source = [source]
    if not isinstance(source, str | os.PathLike):
        found = {
            str(index if isinstance(one, np.ndarray) else one): one
            if isinstance(one, np.ndarray)
            else Path(one)
            for index, one in enumerate(source)
        }
        if not found:
            raise CrossgapError("No images were given.")
        return found
    path = Path(source).expanduser()
    if path.is_file():
        return {path.name: path}
    if not path.is_dir():
        raise CrossgapError(f"There is no folder {path}. Give --images a folder of photos.")
    # What `vision render` wrote has its contact sheet beside the images.
    if (path / "sheet.png").is_file() and (path / "images").is_dir():
        path /= "images"
    names = sorted(one.relative_to(path) for one in path.rglob("*") if one.is_file())
    names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    photos: dict[str, Picture] = {
        name.as_posix(): path / name for name in names if name.suffix.lower() in SUFFIXES
    }
    stems = {Path(name).with_suffix("") for name in photos}
    for name in names:
        if name.suffix.lower() in _UNREAD and name.with_suffix("") not in stems:
            raise CrossgapError(f"{path / name} cannot be read. Save it as JPEG or PNG.")
    if not photos:
        raise CrossgapError(f"{path} holds no photos. They must end in {', '.join(SUFFIXES)}.")
    return photos


def read_photo(name: str, picture: Picture, lens: Lens) -> UInt8[np.ndarray, "height width 3"]:
    """Upright, in RGB, and at the lens's size."""
    with blaming(str(picture) if isinstance(picture, Path) else f"The image {name}"):
        if isinstance(picture, np.ndarray) and picture.dtype != np.uint8:
            raise CrossgapError(f"It holds {picture.dtype}. Pass uint8, from 0 to 255.")
        with (
            Image.open(picture, formats=_FORMATS)
            if isinstance(picture, Path)
            else Image.fromarray(picture) as saved
        ):
            image = ImageOps.exif_transpose(saved)
        if image.mode.startswith("I"):  # 16 bits, which Pillow would clip
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if abs(image.width * lens.height / (image.height * lens.width) - 1) > 0.005:
            raise CrossgapError(
                f"It is {image.width}×{image.height}, and the scene's camera is {lens.width}×"
                f"{lens.height}. Give photos of that shape, neither cropped nor turned."
            )
        how = cv2.INTER_AREA if image.width > lens.width else cv2.INTER_LINEAR
        return np.asarray(
            cv2.resize(
                np.asarray(image.convert("RGB")), (lens.width, lens.height), interpolation=how
            )
        )
