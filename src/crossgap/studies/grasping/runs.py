"""One training each, with its scores."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from crossgap.perception import paper, recipes, search
from crossgap.perception.model import SURE
from crossgap.perception.scene_file import read_scene
from crossgap.perception.stage import Stage
from crossgap.perception.workspace import survey
from crossgap.studies.grasping.data import Data
from crossgap.studies.grasping.plan import EMPTY, SIMULATED, STANDIN, WITHIN, Row
from crossgap.tasks.grasping import nico

NAMES = tuple(nico.RANGES)
SHOWN = 60  # predictions kept for Figure 6

Angles = Float[np.ndarray, "images 6"]


def papers_run(data: Data, row: Row, repeat: int, _: Path) -> dict[str, Any]:
    """Within a set a repeat is a fold. Across, it is another start and order of batches."""
    plan, count = data.plan, data.plan.count(row)
    (images, targets), rows = data.small(row.data, count), np.arange(count)
    if row.tested == WITHIN:
        rows, held = paper.folds(count, plan.repeats)[repeat]
        tests, truth = images[held], targets[held]
    else:
        tests, truth = data.small(STANDIN)
    rng, units = np.random.default_rng([data.seed, count, repeat]), paper.units_of(NAMES, targets)
    network = paper.trained_network(plan.architecture(row.data), images, targets, units, rows, rng)
    return scores(paper.predictions(network, tests), truth)


def default_run(data: Data, seed: int, folder: Path) -> dict[str, Any]:
    """One network, which sees none of the study's sets. Flagged images count in its errors too."""
    stage = Stage(read_scene(nico.SCENE))
    taught = recipes.default_network(stage, survey(stage), data.plan.tiles, data.plan.steps, seed)
    taught.model.save(folder / "model.onnx")
    found = {}
    for name in (*SIMULATED, STANDIN, EMPTY):
        images, truth = data.load(name)
        predicted, confidence = taught.answers(images)
        found[name] = scores(predicted, truth) | {"flagged": float(np.mean(confidence < SURE))}
    return found


def own_search(data: Data, name: str, work: Path, _: Path) -> list[dict[str, Any]]:
    size = data.plan.search
    load = partial(data.small, name, size.images)
    trials = search.search(load, NAMES, work, size.trials, size.folds, data.seed, size.most_epochs)
    best = search.winner(trials)
    return [
        {**one.architecture._asdict(), "loss": one.loss, "pruned": one.pruned, "best": one is best}
        for one in trials
    ]


def scores(predicted: Angles, truth: Angles) -> dict[str, Any]:
    """The outer and central fifths are by the target's distance from the workspace's middle."""
    ours, theirs = nico.hands(predicted), nico.hands(truth)
    distances, flat = np.linalg.norm(ours.palm - theirs.palm, axis=1), theirs.palm[:, :2]
    away, found = flat - flat.mean(axis=0), ours.palm[:, :2] - ours.palm[:, :2].mean(axis=0)
    centre, *_, outer = np.array_split(distances[np.argsort(np.linalg.norm(away, axis=1))], 5)
    return {
        "loss": paper.scaled_error(paper.units_of(NAMES, truth), predicted, truth),
        "distance_cm": float(100 * distances.mean()),
        "flat_cm": float(100 * np.linalg.norm(ours.palm[:, :2] - flat, axis=1).mean()),
        "valid": float(ours.grasps.mean()),
        "outer_over_centre": float(outer.mean() / centre.mean()),
        "reach": float((away * found).sum() / (away * away).sum()),  # below 1, a pull to the centre
        "places": [flat[:SHOWN].tolist(), ours.palm[:SHOWN, :2].tolist()],
    }
