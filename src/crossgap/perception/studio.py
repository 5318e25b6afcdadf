"""Labelled pictures of a scene: whole frames, or tiles of them."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float

from crossgap.perception import shapes
from crossgap.perception.camera_model import Image, background, photographed
from crossgap.perception.lens import Box, Lens
from crossgap.perception.look import Look
from crossgap.perception.randomise import Randomiser
from crossgap.perception.stage import Posed, Stage
from crossgap.perception.tracer import Tracer
from crossgap.perception.workspace import Workspace

VISIBLE, HIDDEN = 0.5, 0.1  # shares of the object that count as seen, and as not


class Shot(NamedTuple):
    """What to take. A tile is a square of the lens's image, around the object's place."""

    lens: Lens
    tile: int = 0
    empty: float = 0.0  # the share of pictures without the object
    samples: int = 1  # rays along each side of a pixel


class Frame(NamedTuple):
    """Also holds many frames, with one more axis in front of each field."""

    image: Image
    targets: Float[np.ndarray, " targets"]
    visible: Float[np.ndarray, ""]  # the share of the object that shows
    anchor: Float[np.ndarray, " 3"]
    pixel: Float[np.ndarray, " 2"]  # the anchor's, in this image
    corner: Float[np.ndarray, " 2"]  # this image's, in the lens's
    eye: Float[np.ndarray, " 3"]
    rotation: Float[np.ndarray, "3 3"]

    @property
    def absent(self) -> Bool[np.ndarray, ""]:
        return self.visible <= HIDDEN

    @property
    def partly(self) -> Bool[np.ndarray, ""]:
        return (self.visible > HIDDEN) & (self.visible < VISIBLE)


class Studio:
    def __init__(self, stage: Stage, workspace: Workspace, shot: Shot) -> None:
        self._stage, self._workspace, self._shot = stage, workspace, shot
        self._randomiser, lens = Randomiser(stage, workspace, bool(shot.tile)), shot.lens
        self._size = (shot.tile or lens.width, shot.tile or lens.height)
        fine = lens.resized(lens.width * shot.samples, lens.height * shot.samples)
        self._rays = np.ascontiguousarray(fine.all_rays().transpose(2, 0, 1), np.float32)
        self._tracer = Tracer(stage.model, self._size[0] * self._size[1] * shot.samples**2)

    def frame(self, rng: np.random.Generator, posed: Posed | None = None) -> Frame:
        stage, shot, strength = self._stage, self._shot, self._stage.scene.randomise
        posed = posed or stage.draw(rng)
        look = self._randomiser.draw(posed, rng)
        if rng.random() < shot.empty:
            look.fields["geom_rgba"][stage.geoms, 3] = 0
        inner = stage.inner_points._replace(points=stage.inner_points.points * look.size)
        points = shapes.in_world(inner, look.fields["geom_xpos"], look.fields["geom_xquat"])
        seen = look.camera.sees(np.vstack([look.anchor, points])) * look.zoom
        pixels = shot.lens.project(seen)
        box = self._box(pixels[0], rng)
        pixels -= box[:2]
        image, geoms = self._traced(look, box)
        if (nothing := geoms == -1).any() and rng.random() < strength.backgrounds:
            image[nothing] = background(image.shape[1::-1], rng)[nothing]
        if shot.samples > 1:
            image = cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)
        within = pixels[1:][shot.lens.cropped(box).holds(pixels[1:])]
        columns, rows = ((within + 0.5) * shot.samples).astype(int).T
        visible = (geoms[rows, columns, None] == stage.geoms).sum() / len(points)
        labels = (stage.targets(posed), visible, look.anchor, pixels[0], box[:2], *look.camera)
        return Frame(photographed(image, strength, rng), *(np.array(one, float) for one in labels))

    def _box(self, pixel: Float[np.ndarray, " 2"], rng: np.random.Generator) -> Box:
        lens, tile = self._shot.lens, self._shot.tile
        if not tile:
            return Box(0, 0, *self._size)
        left, top = np.clip(
            pixel - tile * rng.uniform(0.15, 0.85, 2), 0, (lens.width - tile, lens.height - tile)
        )
        return Box(int(left), int(top), tile, tile)

    def _traced(self, look: Look, box: Box) -> tuple[Image, np.ndarray]:
        rows, columns = Box(*(side * self._shot.samples for side in box)).slices
        rays = self._rays[:, rows, columns] / look.zoom.astype(np.float32)[:, None, None]
        rays /= np.sqrt((rays * rays).sum(axis=0))
        _, height, width = rays.shape
        colours, geoms = self._tracer(look, rays.reshape(3, -1))
        return colours.reshape(height, width, 3), geoms.reshape(height, width)
