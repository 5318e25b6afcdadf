"""The one supervised training loop."""

from collections.abc import Callable
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from crossgap.policy.mlp import Clip, Rescale
from crossgap.work.progress import track

Model = TypeVar("Model")
Loss = Callable[[Any, PyTree, PRNGKeyArray], Float[Array, ""]]

ROUNDS = 20  # compiled calls in a run; the progress bar moves between them

_OPTIMISER = optax.scale_by_adam()


def fit(
    model: Model,
    loss: Loss,
    data: PyTree,
    rng: np.random.Generator,
    *,
    steps: int,
    batch: int,
    rate: float,
    anneal: bool = True,
    label: str,
) -> Model:
    """Adam on `loss(model, rows, key)`, for random rows of the arrays in `data`.

    Normalisers and limits in the model stay as they are.
    """
    learned, fixed = eqx.partition(model, eqx.is_inexact_array, is_leaf=_is_fixed)
    carry, data = (learned, _OPTIMISER.init(learned)), jax.tree.map(jnp.asarray, data)
    length = -(-steps // ROUNDS)
    progress = np.linspace(0, np.pi * anneal, ROUNDS * length, endpoint=False)
    rates = (rate * (1 + np.cos(progress)) / 2).reshape(ROUNDS, length)
    for index in track(range(ROUNDS), label):
        carry = jax.block_until_ready(
            _round(
                loss, carry, fixed, data, rates[index], jax.random.key(rng.integers(2**31)), batch
            )
        )
    return eqx.combine(carry[0], fixed, is_leaf=_is_fixed)


def _is_fixed(node: object) -> bool:
    return isinstance(node, Rescale | Clip)


@eqx.filter_jit
def _round(
    loss: Loss,
    carry: PyTree,
    fixed: PyTree,
    data: PyTree,
    rates: Float[Array, " steps"],
    key: PRNGKeyArray,
    batch: int,
) -> PyTree:
    def step(carry: PyTree, now: tuple[Float[Array, ""], PRNGKeyArray]) -> tuple[PyTree, None]:
        (learned, state), (rate, key) = carry, now
        pick, noise = jax.random.split(key)
        picked = jax.random.randint(pick, (batch,), 0, len(jax.tree.leaves(data)[0]))
        rows = jax.tree.map(lambda array: array[picked], data)
        gradient = jax.grad(
            lambda learned: loss(eqx.combine(learned, fixed, is_leaf=_is_fixed), rows, noise)
        )(learned)
        direction, state = _OPTIMISER.update(gradient, state)
        return (
            jax.tree.map(lambda old, change: old - rate * change, learned, direction),
            state,
        ), None

    return jax.lax.scan(step, carry, (rates, jax.random.split(key, len(rates))))[0]
