"""Train a compensator's two networks in turn, so that the expert between them can be any graph."""

import dataclasses
from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from crossgap.channels import Spec
from crossgap.learn.initial import new_correction
from crossgap.learn.supervised import fit, in_batches
from crossgap.logs.echoes import Echoes
from crossgap.policy.compensator import Compensator, Correction, Memory
from crossgap.policy.episodes import Rows
from crossgap.policy.mlp import Clip, Rescale
from crossgap.policy.policy import Policy

ROWS, STEPS, BATCH, RATE, PENALTY = 100_000, 1500, 256, 2e-3, 1e-4
CHUNK = 8192  # rows in each call of a network


class Lesson(NamedTuple):
    """One episode."""

    history: Float[np.ndarray, "steps history"]
    clean: Float[np.ndarray, "steps obs"]  # when the step's command will act
    command: Float[np.ndarray, "steps act"]


def trained(
    start: Compensator | None,
    lessons: list[Lesson],
    expert: Policy,
    memory: Memory,
    echoes: Echoes,
    rng: np.random.Generator,
) -> Compensator:
    spec, width = expert.spec, memory.obs_width
    rebuilt, passed = _exact(spec, echoes, memory)
    history, clean, command = (np.concatenate(column) for column in zip(*lessons, strict=True))
    # Always as many rows, so that each step is compiled once.
    picked = np.resize(rng.permutation(len(history)), ROWS)
    blind = np.zeros(history.shape[1], bool)
    blind[: width * (memory.readings + 1)] = np.tile(rebuilt, memory.readings + 1)

    carried = history[:, memory.readings * width : (memory.readings + 1) * width] * ~rebuilt
    change = (clean - carried) * ~passed
    rows = history[picked]
    front = _fitted(start.front if start else None, rows, change[picked], blind, rng)
    estimate = carried + in_batches(partial(_apply, front), history, CHUNK)
    del history  # gigabytes, for a wide robot
    ends = np.cumsum([len(lesson.history) for lesson in lessons])
    answer = np.concatenate(expert.run(np.split(estimate, ends[:-1])))

    rows = np.hstack([rows, estimate[picked], answer[picked]])
    blind = np.pad(blind, (0, rows.shape[1] - len(blind)))
    back = _fitted(start.back if start else None, rows, (command - answer)[picked], blind, rng)
    return Compensator(
        memory,
        Rescale(jnp.asarray(np.zeros(width, np.float32)), jnp.asarray(np.float32(~rebuilt))),
        front,
        back,
        Clip(jnp.asarray(np.float32(spec.low)), jnp.asarray(np.float32(spec.high))),  # type: ignore[arg-type]
    )


def _exact(
    spec: Spec, echoes: Echoes, memory: Memory
) -> tuple[Bool[np.ndarray, " obs"], Bool[np.ndarray, " obs"]]:
    """Earlier actions, which a student with memory rebuilds; and commands, which it passes on."""
    rebuilt, passed = np.zeros(len(spec.obs), bool), ~echoes.sensors(spec)
    passed[echoes.channels] = False
    rebuilt[echoes.channels[echoes.sources >= len(spec.obs)]] = bool(memory.width)
    return rebuilt, passed


def _fitted(
    start: Correction | None,
    rows: Rows,
    targets: Rows,
    blind: Bool[np.ndarray, " inputs"],
    rng: np.random.Generator,
) -> Correction:
    start = start or new_correction(rows, targets, blind, PENALTY, 0, rng)
    # Beyond what the twin has shown, a correction stops growing, and the expert has its say.
    offset, scale = np.asarray(start.inputs.offset), np.asarray(start.inputs.scale)
    ends = (jnp.asarray((end + offset) * scale) for end in (rows.min(axis=0), rows.max(axis=0)))
    start = dataclasses.replace(start, known=Clip(*ends))
    return fit(start, _loss, (rows, targets), rng, steps=STEPS, batch=BATCH, rate=RATE, label="")


def _loss(correction: Correction, rows: tuple[Array, Array], _: PRNGKeyArray) -> Float[Array, ""]:
    miss = (correction(rows[0]) - rows[1]) / correction.outputs.scale
    return jnp.sqrt(miss**2 + 1).mean()


_apply = eqx.filter_jit(Correction.__call__)
