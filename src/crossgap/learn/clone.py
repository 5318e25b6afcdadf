"""Behavioural cloning: a student starts as the expert, and learns to act on other readings."""

from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from crossgap.learn.initial import new_mlp
from crossgap.learn.supervised import fit
from crossgap.logs.windows import histories
from crossgap.policy.episodes import Rows
from crossgap.policy.mlp import Clip, Mlp, Rescale
from crossgap.policy.policy import Policy
from crossgap.policy.read_mlp import read_mlp
from crossgap.policy.student import Estimator
from crossgap.stats.ridge import ridge

STEPS, BATCH = 1500, 256
TUNING_RATE, FRESH_RATE = 5e-4, 2e-3
HIDDEN = (128, 128)
RIDGE = 1e-3
# Keeps the estimate near the clean reading where the action does not depend on it.
READING_WEIGHT = 0.1


class Lessons(NamedTuple):
    """What the student will see, what the simulator read, and what the expert did with that."""

    seen: Float[np.ndarray, "windows steps obs"]
    clean: Float[np.ndarray, "windows steps obs"]
    action: Float[np.ndarray, "windows steps act"]


class Student(eqx.Module):
    """With no `body`, the expert's own graph follows the estimator."""

    estimator: Estimator
    body: Mlp | None


def action_scale(
    expert: Policy, actions: Float[np.ndarray, "... act"]
) -> Float[np.ndarray, " act"]:
    """Each action's range: between its limits if it has them, or else as seen."""
    seen = np.ptp(actions.reshape(-1, expert.act_width), axis=0)
    declared = np.subtract(expert.spec.high or np.inf, expert.spec.low or -np.inf)
    scale = np.where(np.isfinite(declared), declared, seen)
    return np.where(scale > 0, scale, 1).astype(np.float32)


def clone(
    expert: Policy,
    lessons: Lessons,
    gapped: Bool[np.ndarray, " obs"],
    depth: int,
    rng: np.random.Generator,
) -> Student:
    """Tune the expert's own weights if they can be read, or else a network in front of it.

    The estimator sees `depth` steps, and changes only the `gapped` channels.
    """
    history = histories(lessons.seen, depth)
    clean, action = (array.reshape(len(history), -1) for array in lessons[1:])
    estimator = _filters(history, clean, gapped)
    per_action, per_reading = 2 / action_scale(expert, action), 1 / _spread(clean)
    body = read_mlp(expert)
    if body is None:
        imitation = _imitation(clean, action, per_action, rng)
        action = np.asarray(imitation(jnp.asarray(clean)))  # so that its own errors cancel
        sees = np.array(
            [expert.spec.roles.get(name) != "previous_action" for name in expert.spec.obs]
        )
        student = Student(_with_network(estimator, history, clean, gapped, sees, rng), None)
    else:
        imitation, student = None, Student(estimator, body)
    loss = eqx.Partial(_loss, imitation, per_action, per_reading)
    rate = FRESH_RATE if body is None else TUNING_RATE
    return fit(
        student,
        loss,
        (history, clean, action),
        rng,
        steps=STEPS,
        batch=BATCH,
        rate=rate,
        label="Cloning the expert",
    )


def _loss(
    imitation: Mlp | None,
    per_action: Float[Array, " act"],
    per_reading: Float[Array, " obs"],
    student: Student,
    rows: tuple[Array, Array, Array],
    _: PRNGKeyArray,
) -> Float[Array, ""]:
    history, clean, action = rows
    estimate, body = student.estimator(history), student.body or imitation
    assert body is not None
    layers, limits = list(body.layers), []
    while layers and isinstance(last := layers[-1], Clip):
        limits.append(last)
        layers.pop()
    # A clip has no gradient, so it is left out; going past a limit that the expert is at is free.
    error = Mlp(tuple(layers))(estimate) - action
    for limit in limits:
        error = jnp.where(jnp.where(error > 0, action >= limit.high, action <= limit.low), 0, error)
    return ((per_action * error) ** 2).mean() + READING_WEIGHT * (
        (per_reading * (estimate - clean)) ** 2
    ).mean()


def _spread(rows: Rows) -> Float[np.ndarray, " width"]:
    spread = rows.std(axis=0, dtype=float)
    return np.where(spread > 1e-9, spread, 1).astype(np.float32)


def _standardiser(rows: Rows) -> Rescale:
    return Rescale(
        jnp.asarray(-rows.mean(axis=0, dtype=float), jnp.float32), jnp.asarray(1 / _spread(rows))
    )


def _filters(history: Rows, clean: Rows, gapped: Bool[np.ndarray, " obs"]) -> Estimator:
    """Least squares, each channel from its own past alone.

    A fit across channels would rely on exact relations that only the simulator obeys.
    """
    past = history.reshape(len(history), -1, len(gapped))
    taps, centres, levels = np.zeros(past.shape[1:]), np.zeros(len(gapped)), np.zeros(len(gapped))
    taps[0] = 1
    for channel in np.flatnonzero(gapped):
        own, target = past[:, :, channel].astype(float), clean[:, channel].astype(float)
        centres[channel], levels[channel] = own[:, 0].mean(), target.mean()
        terms = np.c_[own[:, 0] - centres[channel], own[:, 1:] - own[:, :1]]
        weights = ridge(terms, target - levels[channel] - terms[:, 0], RIDGE)
        taps[:, channel] = [1 + weights[0] - weights[1:].sum(), *weights[1:]]
    arrays = (np.tile(-centres, len(taps)), taps.ravel(), levels, np.ones(len(gapped)))
    offset, scale, level, unit = (jnp.asarray(array, jnp.float32) for array in arrays)
    return Estimator(Rescale(offset, scale), Rescale(level, unit), None)


def _with_network(
    estimator: Estimator,
    history: Rows,
    clean: Rows,
    gapped: Bool[np.ndarray, " obs"],
    sees: Bool[np.ndarray, " obs"],
    rng: np.random.Generator,
) -> Estimator:
    """Add a correction that starts at zero, in units of what the filters leave."""
    left = (np.asarray(estimator(jnp.asarray(history))) - clean).std(axis=0) * gapped
    inputs = _standardiser(history)
    # The previous action would give away the expert's answer here, and not on the robot.
    inputs = Rescale(inputs.offset, inputs.scale * np.tile(sees, estimator.depth))
    layers = new_mlp((history.shape[1], *HIDDEN, len(gapped)), rng, "elu", last_gain=0).layers
    network = Mlp((inputs, *layers, Rescale(jnp.zeros(len(gapped)), jnp.asarray(left))))
    return Estimator(estimator.taps, estimator.level, network)


def _imitation(
    clean: Rows, action: Rows, per_action: Float[np.ndarray, " act"], rng: np.random.Generator
) -> Mlp:
    """A network that learns a black box's labels, to carry their gradient to the estimator."""
    layers = new_mlp((clean.shape[1], *HIDDEN, action.shape[1]), rng, "elu", last_gain=0.1).layers
    outputs = Rescale(jnp.asarray(action.mean(axis=0) * per_action), jnp.asarray(1 / per_action))
    network = Mlp((_standardiser(clean), *layers, outputs))
    loss = eqx.Partial(_imitation_loss, per_action)
    return fit(
        network,
        loss,
        (clean, action),
        rng,
        steps=2 * STEPS,
        batch=BATCH,
        rate=FRESH_RATE,
        label="Imitating the graph",
    )


def _imitation_loss(
    per_action: Float[Array, " act"], network: Mlp, rows: tuple[Array, Array], _: PRNGKeyArray
) -> Float[Array, ""]:
    return ((per_action * (network(rows[0]) - rows[1])) ** 2).mean()
