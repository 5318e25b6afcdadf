"""The study's sets of images: the paper's three, and Mitsuba's in place of its real photos."""

import dataclasses
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from crossgap.perception import paper
from crossgap.perception.lens import Lens
from crossgap.perception.scene import NOTHING, Scene
from crossgap.perception.scene_file import read_scene
from crossgap.perception.sets import generator
from crossgap.perception.stage import Stage
from crossgap.perception.studio import Shot, Studio
from crossgap.perception.workspace import survey
from crossgap.studies.grasping.plan import ANGLES, COLOURS, EMPTY, SIMULATED, STANDIN, Plan
from crossgap.tasks.grasping import nico, standin
from crossgap.work.parallel import Piece

SIZE = (160, 120)  # of the crop; the paper's network gets means of four of these pixels
_PART, _FILE = 200, "images.npz"  # photos in a piece
_COLOURED = (
    "floor",
    "table",
    "table_left",
    "table_right",
    "chair",
    "chair_back",
    "chair_base",
    "cylinder",
)


class Images(NamedTuple):
    images: UInt8[np.ndarray, "images height width 3"]
    targets: Float[np.ndarray, "images 6"]


def scene_of(name: str) -> Scene:
    scene = read_scene(nico.SCENE)
    colours = dataclasses.replace(NOTHING, colours=0.1, coloured=_COLOURED)
    still = {joint: (angle, angle) for joint, angle in standin.HEAD.items()}
    return dataclasses.replace(
        scene,
        randomise=colours if name == COLOURS else NOTHING,
        ranges=scene.ranges if name == ANGLES else still,
    )


@dataclasses.dataclass(frozen=True)
class Data:
    plan: Plan
    seed: int
    work: Path

    @property
    def home(self) -> Path:
        return self.work / f"seed_{self.seed}"

    def pieces(self, name: str) -> dict[Path, Piece]:
        """The stand-in is the same whatever the seed."""
        if name in SIMULATED:
            return {
                self.home / "sets" / name: partial(_rendered, name, self.plan.images, self.seed)
            }
        count = self.plan.empty if name == EMPTY else self.plan.photos
        return {
            self.work / name / str(start): partial(
                _photographed, name, range(count)[start : start + _PART]
            )
            for start in range(0, count, _PART)
        }

    def load(self, name: str) -> Images:
        parts = []
        for folder in self.pieces(name):
            with np.load(folder / _FILE) as saved:
                parts.append(Images(**saved))
        return Images(*map(np.concatenate, zip(*parts, strict=True)))

    def small(self, name: str, count: int | None = None) -> Images:
        images, targets = (field[:count] for field in self.load(name))
        size = (paper.WIDTH, paper.HEIGHT)
        return Images(
            np.array([cv2.resize(one, size, interpolation=cv2.INTER_AREA) for one in images]),
            targets,
        )


def _lens(stage: Stage) -> Lens:
    return stage.lens.cropped(stage.crop).resized(*SIZE)


def _rendered(name: str, count: int, seed: int, folder: Path) -> None:
    stage = Stage(scene_of(name))
    studio = Studio(stage, survey(stage), Shot(_lens(stage)))
    frames = [studio.frame(generator(seed, name, index)) for index in range(count)]
    np.savez(
        folder / _FILE,
        images=[one.image for one in frames],
        targets=[one.targets for one in frames],
    )


def _photographed(name: str, indices: range, folder: Path) -> None:
    stage, rngs = Stage(scene_of(STANDIN)), [generator(0, name, index) for index in indices]
    images, targets = standin.photos(stage, _lens(stage), rngs, name == EMPTY)
    np.savez(folder / _FILE, images=images, targets=targets)
