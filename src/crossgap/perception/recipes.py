"""From a scene to a checked model and its scores on fresh renders, for each of the networks."""

from typing import NamedTuple

import numpy as np

from crossgap.perception import exporting, paper, training
from crossgap.perception.camera_model import Image
from crossgap.perception.geometry import Geometry
from crossgap.perception.lens import Box
from crossgap.perception.model import Model
from crossgap.perception.scoring import Scores
from crossgap.perception.sets import Order, rendered
from crossgap.perception.stage import Stage
from crossgap.perception.studio import Frame, Shot
from crossgap.perception.workspace import Workspace

PAPER_IMAGES, PAPER_CHECKS = 2000, 200
CHECKS_EMPTY = 0.2


class Taught(NamedTuple):
    model: Model
    crop: Box
    checks: Frame  # whole frames of that crop, which training never saw

    def scores(self) -> Scores:
        labels = np.where(self.checks.absent[:, None], np.nan, self.checks.targets)
        predicted, confidence = self.answers(self.checks.image)
        return Scores(self.model.description, predicted, confidence, labels, self.checks.partly)

    def answers(self, crops: exporting.Crops) -> list[np.ndarray]:
        """The targets and the confidences."""
        found = [self.model(self.photo(crop)[None]) for crop in crops]
        return list(map(np.concatenate, zip(*found, strict=True)))

    def photo(self, crop: Image) -> Image:
        lens = self.model.description.lens
        return exporting.in_photos(crop[None], self.crop, lens.width, lens.height)[0]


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


def papers_sets(stage: Stage, workspace: Workspace, images: int, seed: int) -> list[Frame]:
    """To learn from, and to check on."""
    shot = Shot(stage.lens.cropped(stage.crop).resized(paper.WIDTH, paper.HEIGHT), samples=2)
    orders = [Order("frames", shot, images), Order("checks", shot, PAPER_CHECKS)]
    return list(rendered(stage.scene, workspace, orders, seed).values())


def papers_network(
    stage: Stage,
    workspace: Workspace,
    architecture: paper.Architecture,
    frames: Frame,
    checks: Frame,
    seed: int,
) -> Taught:
    units, rows = paper.units_of(stage.scene.targets, frames.targets), np.arange(len(frames.image))
    network = paper.trained_network(
        architecture, frames.image, frames.targets, units, rows, np.random.default_rng(seed)
    )
    return Taught(
        exporting.export_paper(network, stage, workspace, checks.image), stage.crop, checks
    )
