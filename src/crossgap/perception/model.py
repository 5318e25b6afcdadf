"""model.onnx: what it holds, and running it."""

import dataclasses
import functools
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, UInt8

from crossgap.errors import CrossgapError
from crossgap.logs.sources import blaming
from crossgap.perception.lens import Lens, Pose
from crossgap.runtime.session import open_session

IMAGE, TARGETS, CONFIDENCE = "image", "targets", "confidence"
KEY, FORMAT = "crossgap.vision", 1
SURE = 0.5  # a lower confidence flags the image

Photos = UInt8[np.ndarray, "batch height width 3"]


@dataclass(frozen=True)
class Description:
    """The file's metadata."""

    targets: tuple[str, ...]
    periods: tuple[float, ...]  # the difference that counts as none, or 0
    lens: Lens
    camera: Pose  # the usual one
    anchor: tuple[float, ...]  # the middle of the workspace
    lift: float  # from the object's origin up to its anchor

    def to_json(self) -> str:
        camera = {name: value.tolist() for name, value in self.camera._asdict().items()}
        return json.dumps({"format": FORMAT, **dataclasses.asdict(self), "camera": camera})

    @staticmethod
    def from_json(text: str) -> "Description":
        found = json.loads(text)
        if found["format"] > FORMAT:
            raise CrossgapError("A newer crossgap wrote it. Upgrade crossgap.")
        lens = Lens(**found["lens"] | {"distortion": tuple(found["lens"]["distortion"])})
        camera = Pose(**{name: np.array(value) for name, value in found["camera"].items()})
        targets, periods, anchor = (tuple(found[key]) for key in ("targets", "periods", "anchor"))
        return Description(targets, periods, lens, camera, anchor, found["lift"])


@dataclass(frozen=True)
class Model:
    onnx: bytes = dataclasses.field(repr=False)

    def __call__(
        self, photos: Photos
    ) -> tuple[Float[np.ndarray, "batch targets"], Float[np.ndarray, " batch"]]:
        """The targets and the confidence, for RGB photos of the camera's own size."""
        targets, confidence = self._session.run([TARGETS, CONFIDENCE], {IMAGE: photos})
        return targets, confidence

    @functools.cached_property
    def description(self) -> Description:
        stated = self._session.get_modelmeta().custom_metadata_map
        if KEY not in stated:
            raise CrossgapError(
                "It is no vision model. Give the model.onnx of `crossgap vision train`."
            )
        return Description.from_json(stated[KEY])

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self.onnx)

    @functools.cached_property
    def _session(self) -> Any:
        return open_session(self.onnx)


ModelSource = str | os.PathLike[str] | Model


def load_model(source: ModelSource) -> Model:
    if isinstance(source, Model):
        return source
    path = Path(source).expanduser()
    path = path / "model.onnx" if path.is_dir() else path
    if not path.is_file():
        raise CrossgapError(f"There is no model {path}. `crossgap vision train` writes one.")
    with blaming(f"The model {path}"):
        model = Model(path.read_bytes())
        _ = model.description
    return model
