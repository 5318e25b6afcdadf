"""The one supervised training loop."""

from collections.abc import Callable
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from crossgap.policy.mlp import Clip, Rescale
from crossgap.work.progress import track

Model = TypeVar("Model")
Loss = Callable[[Any, PyTree, PRNGKeyArray], Float[Array, ""]]

ROUNDS = 20  # compiled calls in a run; the progress bar moves between them

ADAM = optax.scale_by_adam()
# Orthogonalises each matrix's update, and learns more from a short run on images than Adam does.
MUON = optax.chain(optax.contrib.muon(1.0, consistent_rms=0.2, weight_decay=0.05), optax.scale(-1))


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
    optimiser: optax.GradientTransformation = ADAM,
    order: Int[np.ndarray, " picks"] | None = None,
    convolves: bool = False,
    label: str,
) -> Model:
    """Descend `loss(model, rows, key)`, on rows of the arrays in `data`: random, or in `order`.

    Normalisers and limits in the model stay as they are. XLA's convolutions are 40 times slower
    inside a compiled loop, so a model that `convolves` takes one step per call.
    """
    learned, fixed = eqx.partition(model, eqx.is_inexact_array, is_leaf=_is_fixed)
    carry = (learned, jax.jit(optimiser.init)(jax.tree.leaves(learned)))
    data = jax.tree.map(jnp.asarray, data)
    length = -(-steps // ROUNDS)
    progress = np.linspace(0, np.pi * anneal, ROUNDS * length, endpoint=False)
    rates = (rate * (1 + np.cos(progress)) / 2).reshape(ROUNDS, length)
    picks = None if order is None else np.resize(order, (ROUNDS, length, batch))
    for index in track(range(ROUNDS), label):
        keys = jax.random.split(jax.random.key(rng.integers(2**31)), length)
        plan = (rates[index], keys, None if picks is None else picks[index])
        setting = (loss, optimiser, fixed, data, batch)
        if convolves:
            for now in zip(*plan[:2], [None] * length if plan[2] is None else plan[2], strict=True):
                carry = _step(setting, carry, now)
        else:
            carry = _round(setting, carry, plan)
        jax.block_until_ready(carry)
    return eqx.combine(carry[0], fixed, is_leaf=_is_fixed)


def in_batches(function: Callable[[Any], Array], rows: np.ndarray, batch: int) -> np.ndarray:
    """The last batch is filled up, so that `function` is compiled once."""
    shape, starts = (batch, *rows.shape[1:]), range(0, len(rows), batch)
    parts = [function(np.resize(rows[start : start + batch], shape)) for start in starts]
    return np.concatenate(parts)[: len(rows)]


def _is_fixed(node: object) -> bool:
    return isinstance(node, Rescale | Clip)


@eqx.filter_jit
def _round(setting: tuple, carry: PyTree, plan: tuple) -> PyTree:
    return jax.lax.scan(lambda carry, now: (_step(setting, carry, now), None), carry, plan)[0]


@eqx.filter_jit
def _step(setting: tuple, carry: PyTree, now: tuple) -> PyTree:
    (loss, optimiser, fixed, data, batch), (learned, state), (rate, key, picked) = (
        setting,
        carry,
        now,
    )
    pick, noise = jax.random.split(key)
    if picked is None:
        picked = jax.random.randint(pick, (batch,), 0, len(jax.tree.leaves(data)[0]))
    rows = jax.tree.map(lambda array: array[picked], data)
    gradient = jax.grad(
        lambda learned: loss(eqx.combine(learned, fixed, is_leaf=_is_fixed), rows, noise)
    )(learned)
    # As lists, since Optax would take a module, which is callable, for a function of the weights.
    weights, shape = jax.tree.flatten(learned)
    changes, state = optimiser.update(jax.tree.leaves(gradient), state, weights)
    moved = [old - rate * change for old, change in zip(weights, changes, strict=True)]
    return jax.tree.unflatten(shape, moved), state
