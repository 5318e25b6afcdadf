"""From a scene to a checked model and its scores on fresh renders, for each of the networks."""

from typing import NamedTuple

import numpy as np

from crossgap.perception import exporting, paper, training
from crossgap.perception.geometry import Geometry
from crossgap.perception.lens import Box
from crossgap.perception.model import Model
from crossgap.perception.scoring import Scores
from crossgap.perception.sets import Order, rendered
from crossgap.perception.stage import Stage
from crossgap.perception.studio import HIDDEN, VISIBLE, Frame, Shot
from crossgap.perception.workspace import Workspace

PAPER_IMAGES, PAPER_CHECKS = 2000, 200
CHECKS_EMPTY = 0.2


class Taught(NamedTuple):
    model: Model
    crop: Box
    checks: Frame  # whole frames of that crop, which training never saw

    def scores(self) -> Scores:
        found = [self.model(self.photo(index)[None]) for index in range(len(self.checks.image))]
        predicted, confidence = map(np.concatenate, zip(*found, strict=True))
        absent = self.checks.visible <= HIDDEN
        labels = np.where(absent[:, None], np.nan, self.checks.targets)
        partly = ~absent & (self.checks.visible < VISIBLE)
        return Scores(self.model.description, predicted, confidence, labels, partly)

    def photo(self, index: int) -> np.ndarray:
        lens = self.model.description.lens
        return exporting.in_photos(
            self.checks.image[index, None], self.crop, lens.width, lens.height
        )[0]


def default_network(
    stage: Stage, workspace: Workspace, images: int, steps: int, seed: int
) -> Taught:
    geometry = Geometry.of(stage, workspace)
    checks = Order(
        "checks", Shot(geometry.lens, empty=CHECKS_EMPTY), training.whole_frames(geometry, images)
    )
    sets = rendered(stage.scene, workspace, [*training.orders(geometry, images), checks], seed)
    locator = training.trained_locator(stage, geometry, sets, steps, seed)
    return Taught(
        exporting.export_locator(locator, stage, sets["checks"].image),
        geometry.crop,
        sets["checks"],
    )


def papers_network(
    stage: Stage, workspace: Workspace, architecture: paper.Architecture, images: int, seed: int
) -> Taught:
    orders = [papers_order(stage, images), papers_order(stage, PAPER_CHECKS, "checks")]
    frames, checks = rendered(stage.scene, workspace, orders, seed).values()
    units, rows = paper.units_of(stage.scene.targets, frames.targets), np.arange(images)
    network = paper.trained_network(
        architecture, frames.image, frames.targets, units, rows, np.random.default_rng(seed)
    )
    return Taught(
        exporting.export_paper(network, stage, workspace, checks.image), stage.crop, checks
    )


def papers_order(stage: Stage, images: int, name: str = "frames") -> Order:
    return Order(
        name,
        Shot(stage.lens.cropped(stage.crop).resized(paper.WIDTH, paper.HEIGHT), samples=2),
        images,
    )
