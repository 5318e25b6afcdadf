"""Neural style transfer on windows: equations 9 to 13 of the cutting paper."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import psutil
from jaxtyping import Array, Bool, Float

from crossgap.translate.vae import Encoder, Signal
from crossgap.work.progress import track

Windows = Float[np.ndarray, "windows steps channels"]

# Windows are optimised independently. This many keep their features within a core's cache.
CHUNK = 32


class Optimisation(NamedTuple):
    content_weight: float  # the style weight is 1
    steps: int
    rate: float
    anneal: bool


def content_loss(x: Signal, content: Signal) -> Float[Array, " windows"]:
    """Equation 10, with the input itself as the content layer."""
    return ((x - content) ** 2).sum(axis=(1, 2)) / (2 * x.shape[2])


def gram_loss(features: Signal, style: Signal) -> Float[Array, " windows"]:
    """Equation 11 for one layer."""
    _, steps, width = features.shape
    if width <= steps:
        distance = _squares(features.mT @ features - style.mT @ style)
    else:
        # The same distance from steps × steps products, which are smaller than the Gram matrices.
        distance = (
            _squares(features @ features.mT)
            - 2 * _squares(features @ style.mT)
            + _squares(style @ style.mT)
        )
    return distance / (2 * width * steps) ** 2


def total_loss(
    x: Signal,
    encoder: Encoder,
    content: Signal,
    style_features: list[Signal],
    content_weight: float,
) -> Float[Array, " windows"]:
    layers = zip(encoder.features(x), style_features, strict=True)
    return content_weight * content_loss(x, content) + sum(gram_loss(*pair) for pair in layers)


def stylise(
    encoder: Encoder,
    content: Windows,
    style: Windows,
    plan: Optimisation,
    free: Bool[np.ndarray, " channels"],
) -> Windows:
    """Give each content window the style of its partner. Only the `free` channels change."""

    def chunk(first: int) -> Windows:
        rows = np.arange(first, first + CHUNK) % len(content)
        pair = jnp.asarray(content[rows]), jnp.asarray(style[rows])
        return np.asarray(_optimise(encoder, *pair, jnp.asarray(free), plan))

    with ThreadPoolExecutor(psutil.cpu_count()) as pool:
        try:
            jobs = [pool.submit(chunk, first) for first in range(0, len(content), CHUNK)]
            return np.concatenate([job.result() for job in track(jobs, "Transferring style")])[
                : len(content)
            ]
        finally:
            pool.shutdown(cancel_futures=True)


def _squares(matrices: Float[Array, "windows rows columns"]) -> Float[Array, " windows"]:
    return (matrices**2).sum(axis=(1, 2))


@eqx.filter_jit
def _optimise(
    encoder: Encoder, content: Signal, style: Signal, free: Array, plan: Optimisation
) -> Signal:
    style_features = encoder.features(style)
    optimiser = optax.adam(
        optax.cosine_decay_schedule(plan.rate, plan.steps) if plan.anneal else plan.rate
    )

    def step(carry: tuple[Signal, optax.OptState], _: None) -> tuple[tuple, None]:
        x, state = carry
        gradient = jax.grad(
            lambda x: total_loss(x, encoder, content, style_features, plan.content_weight).sum()
        )(x)
        change, state = optimiser.update(gradient * free, state)
        return (x + change, state), None

    return jax.lax.scan(step, (content, optimiser.init(content)), length=plan.steps)[0][0]
