"""Train the finder."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from crossgap.perception import networks
from crossgap.perception.layers import contrasted, pooled
from crossgap.perception.lessons import LEARNED, recoloured, taught
from crossgap.perception.networks import CELL, Finder
from crossgap.perception.studio import HIDDEN, Frame

_SHIFT = 4  # pixels of the halved tile, so that the cells fall elsewhere each time


def trained_finder(tiles: Frame, steps: int, rng: np.random.Generator) -> Finder:
    start, rows = networks.new_finder(rng), (tiles.image, tiles.pixel, tiles.visible)
    return taught(start, _loss, rows, rng, steps=steps, batch=32, label="Learning to find it")


def _loss(finder: Finder, rows: tuple[Array, ...], key: PRNGKeyArray) -> Float[Array, ""]:
    """Cross-entropy over the cells and "nowhere", whose logit is 0."""
    (image, pixel, visible), (colours, shifts) = rows, jax.random.split(key)
    shift, side = jax.random.randint(shifts, (2,), 0, _SHIFT + 1), image.shape[1] - 2 * _SHIFT
    part = jax.lax.dynamic_slice(
        image, (0, 2 * shift[1], 2 * shift[0], 0), (len(image), side, side, 3)
    )
    logits, pixels = finder(contrasted(recoloured(pooled(part.astype(jnp.float32), 2), colours)))
    pixel = (pixel - 2 * shift)[:, None]
    centres = networks.cells(side // CELL, side // CELL)
    wanted = jax.nn.softmax(-((centres - pixel) ** 2).sum(axis=2) / (2 * (0.5 * CELL) ** 2))
    anywhere = jnp.logaddexp(jax.nn.logsumexp(logits, axis=1), 0)
    missed = (wanted * (jnp.abs(pixels - pixel).sum(axis=2) / CELL - logits)).sum(axis=1)
    return jnp.where(visible >= LEARNED, anywhere + missed, anywhere * (visible <= HIDDEN)).mean()
