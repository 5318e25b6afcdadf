"""The default network: find the object in the image, and let geometry do the rest."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from crossgap.perception.geometry import Cameras, Geometry, Vectors, turned
from crossgap.perception.layers import Images, contrasted, pooled, sampled
from crossgap.perception.networks import CELL, Finder, Glance, Reader, cells
from crossgap.perception.targets import Targets
from crossgap.policy.mlp import Mlp

CANDIDATES = 3
CAUTION = 3.0  # a confidence of a half stands for these odds of being right
_NEVER = 100.0


class Candidates(NamedTuple):
    opinions: Float[Array, "batch candidates 2"]  # the finder's logit and the reader's
    anchors: Vectors
    cos: Float[Array, "batch candidates angles"] | None
    sin: Float[Array, "batch candidates angles"] | None


@dataclass(frozen=True, eq=False)
class Locator:
    geometry: Geometry
    targets: Targets
    finder: Finder
    reader: Reader
    glance: Glance | None
    implier: Mlp | None
    weights: tuple[float, ...] = (0.3, 0.7, 0.0)  # of the two opinions, and a constant

    def __call__(
        self, image: Images
    ) -> tuple[Float[Array, "batch targets"], Float[Array, " batch"]]:
        """From the working image, in levels of 0 to 255, to the targets and a confidence."""
        found = self.candidates(image)
        logits = (found.opinions * np.array(self.weights[:2], np.float32)).sum(
            axis=2
        ) + self.weights[2]
        best = _largest(logits)[..., None]
        anchor = (best * found.anchors).sum(axis=1)
        # The chance of the best, with those that agree with it, against the rest and against none.
        away, reach = found.anchors - anchor[:, None], 0.5 * self.geometry.workspace.radius
        agrees = jnp.where((away * away).sum(axis=2) < reach**2, 1.0, 0.0)
        chances = jax.nn.softmax(jnp.concatenate([logits, logits[:, :1] * 0], axis=1), axis=1)
        chance = jnp.minimum((chances[:, :CANDIDATES] * agrees).sum(axis=1), 1.0)
        confidence, phases = chance / (chance + CAUTION * (1 - chance)), None
        if found.cos is not None and found.sin is not None:
            cos, sin = (best * found.cos).sum(axis=1), (best * found.sin).sum(axis=1)
            phases = jnp.arctan2(sin, cos)
            # A short vector is the mean of angles that it could not tell apart.
            sureness = jnp.sqrt(cos * cos + sin * sin).min(axis=1)
            confidence = confidence * jnp.clip(2.5 * sureness - 1, 0.0, 1.0)
        return self.targets.values(anchor, phases, self.implier), confidence

    def candidates(self, image: Images) -> Candidates:
        geometry, cameras, lens = self.geometry, self.cameras(image), self.geometry.lens
        logits, pixels = self.finder(contrasted(pooled(image, 2)))
        centres = cells(-(-lens.height // CELL), -(-lens.width // CELL))
        ways = turned(cameras, jnp.asarray(lens.rays(centres)[None]))
        logits = logits - _NEVER * geometry.outside(cameras, ways)
        radii = geometry.radii(geometry.distances(cameras, ways))
        heights, starts = peaks(logits, pixels, radii, CANDIDATES)

        seen, ways = contrasted(image), geometry.ways(cameras, starts)
        distances = geometry.distances(cameras, ways)
        halves = geometry.half_patch(distances)
        readings = [
            self.reader(
                sampled(seen, starts[:, one], 2 * halves[:, one] / geometry.patch, geometry.patch),
                geometry.view(cameras, ways[:, one]),
            )
            for one in range(CANDIDATES)
        ]

        def gathered(field: str) -> Array:
            return jnp.stack([getattr(reading, field) for reading in readings], axis=1)

        ways = geometry.ways(cameras, starts + gathered("offset") * halves[..., None])
        distances = geometry.distances(cameras, ways, distances * jnp.exp(gathered("farther")))
        return Candidates(
            jnp.stack([heights, gathered("logit")], axis=2),
            cameras.eye[:, None] + ways * distances[..., None],
            *(gathered(field) if self.targets.shown else None for field in ("cos", "sin")),
        )

    def cameras(self, image: Images) -> Cameras:
        if self.glance is None:
            return self.geometry.moved(image[:, 0, :6, 0] * 0)
        small = pooled(image, self.geometry.glance_factor)
        return self.geometry.moved(self.glance(contrasted(small)))


def peaks(
    logits: Float[Array, "batch cells"],
    pixels: Float[Array, "batch cells 2"],
    radii: Float[Array, "batch cells"],
    count: int,
) -> tuple[Float[Array, "batch count"], Float[Array, "batch count 2"]]:
    """The highest cells whose pixels lie more than a radius apart."""
    heights, places = [], []
    for _ in range(count):
        top = _largest(logits)
        heights.append((top * logits).sum(axis=1))
        places.append((top[..., None] * pixels).sum(axis=1))
        away = pixels - places[-1][:, None]
        logits = logits - jnp.where((away * away).sum(axis=2) < radii * radii, _NEVER, 0.0)
    return jnp.stack(heights, axis=1), jnp.stack(places, axis=1)


def _largest(values: Float[Array, "batch choices"]) -> Float[Array, "batch choices"]:
    """One-hot."""
    places = np.arange(values.shape[1], dtype=np.int32)[None]
    return jnp.where(jnp.argmax(values, axis=1)[:, None] == places, 1.0, 0.0)
