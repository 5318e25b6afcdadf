"""Fresh weights. NumPy draws them, since JAX would compile a program for each shape."""

import itertools
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np

from crossgap.policy.mlp import Activation, Dense, Layer, Mlp


def new_dense(inputs: int, outputs: int, rng: np.random.Generator, gain: float = 1.0) -> Dense:
    weight = gain * rng.standard_normal((inputs, outputs), np.float32) / inputs**0.5
    return Dense(jnp.asarray(weight), jnp.asarray(np.zeros(outputs, np.float32)))


def new_mlp(
    widths: Sequence[int],
    rng: np.random.Generator,
    activation: str = "tanh",
    last_gain: float = 1.0,
) -> Mlp:
    """`widths` runs from the input's to the output's."""
    *hidden, last = itertools.pairwise(widths)
    layers: list[Layer] = []
    for shape in hidden:
        layers += [new_dense(*shape, rng), Activation(activation)]
    return Mlp((*layers, new_dense(*last, rng, last_gain)))
