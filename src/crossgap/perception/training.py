"""Train the default network's parts, one after another, on renders of a scene."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float
from scipy.optimize import minimize
from scipy.special import logsumexp

from crossgap.perception.finding import trained_finder
from crossgap.perception.geometry import Geometry
from crossgap.perception.locator import Locator
from crossgap.perception.networks import CELL
from crossgap.perception.placing import trained_glance
from crossgap.perception.reading import trained_reader
from crossgap.perception.sets import Order
from crossgap.perception.stage import Stage
from crossgap.perception.studio import Frame, Shot
from crossgap.perception.targets import Targets, trained_implier

IMAGES, STEPS = 14_000, 6000
TILE, EMPTY = 96, 0.15


def orders(geometry: Geometry, images: int) -> list[Order]:
    """Tiles show the object far more often than whole frames of as many rays."""
    tile = min(TILE, geometry.lens.width, geometry.lens.height) // CELL * CELL
    tiles = Order("tiles", Shot(geometry.lens, tile, EMPTY), images)
    views = Order("views", Shot(geometry.glance_lens, empty=EMPTY), images * 3 // 4)
    whole = Order("whole", Shot(geometry.lens, empty=0.3), whole_frames(geometry, images))
    return [tiles, views, whole] if geometry.glances else [tiles, whole]


def whole_frames(geometry: Geometry, images: int) -> int:
    """How many to calibrate or check on. A small object needs large frames, and gets fewer."""
    affordable = images * TILE**2 // 4 // (geometry.lens.width * geometry.lens.height)
    return max(min(images // 35, affordable, 1000), 40)


def trained_locator(
    stage: Stage, geometry: Geometry, sets: dict[str, Frame], steps: int, seed: int
) -> Locator:
    rng, targets = np.random.default_rng(seed), Targets.of(stage, geometry.workspace)
    tiles = jax.tree.map(jnp.asarray, sets.pop("tiles"))
    finder = trained_finder(tiles, steps // 2, rng)
    reader = trained_reader(geometry, targets, finder, tiles, steps, rng)
    glance = (
        trained_glance(geometry, sets.pop("views"), steps // 2, rng) if geometry.glances else None
    )
    locator = Locator(
        geometry, targets, finder, reader, glance, trained_implier(stage, targets, rng)
    )
    return _calibrated(locator, sets.pop("whole"))


def _calibrated(locator: Locator, frames: Frame) -> Locator:
    """Weigh the two opinions on whole frames, where rivals are as common as they really are."""
    look = jax.jit(lambda image: locator.candidates(image[None].astype(jnp.float32))[:2])
    opinions, anchors = (np.concatenate(one) for one in zip(*map(look, frames.image), strict=True))
    shifts = np.linalg.norm(anchors - frames.anchor[:, None], axis=2)
    right = (shifts < locator.geometry.workspace.radius) & ~frames.absent[:, None]
    right, start = np.column_stack([right, ~right.any(axis=1)]), np.array(locator.weights)

    def loss(weights: Float[np.ndarray, " 3"]) -> float:
        logits = np.pad(opinions @ weights[:2] + weights[2], ((0, 0), (0, 1)))
        misses = logsumexp(logits, axis=1) - logsumexp(logits, axis=1, b=right)
        # A scene without clutter has no miss to learn from, and the usual weights then stand.
        return float(np.minimum(misses, 12).sum() + ((weights - start) ** 2 * (20, 20, 0.5)).sum())

    return dataclasses.replace(locator, weights=tuple(minimize(loss, start).x.tolist()))
