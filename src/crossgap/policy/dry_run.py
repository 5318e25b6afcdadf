"""What a policy meets and does on recorded readings."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crossgap.policy.check import probes
from crossgap.policy.episodes import Rows
from crossgap.policy.graph import pruned
from crossgap.policy.mismatch import action_errors
from crossgap.policy.normaliser import LAYOUT_OPS, read_normaliser
from crossgap.policy.policy import Policy
from crossgap.policy.rewire import spread
from crossgap.runtime import Controller
from crossgap.runtime.session import ACTION

DEVIATIONS = 4  # of a normaliser, on either side of its mean
JUMP = 0.5  # of an action's range, in one step
_MARGIN = 0.05  # of a trained range: a sample's extremes fall a little short of the true ones
_AT_LIMIT = 0.01  # of an action's range
_TIMED_STEPS = 1000


@dataclass(frozen=True)
class Reading:
    channel: str
    seen: tuple[float, float]
    trained: tuple[float, float] | None
    outside: float | None  # share of steps


@dataclass(frozen=True)
class Action:
    channel: str
    seen: tuple[float, float]
    limits: tuple[float | None, float | None]
    saturated: float | None  # share of steps
    largest_jump: float  # in the action's own unit
    jumps: float | None  # share of steps; needs both limits
    logged_error: float | None  # mean, as a share of the logged action's standard deviation


def trained_range(policy: Policy, sim: Rows | None) -> tuple[Rows, str | None]:
    """Each reading's low and high end, NaN where unknown, and where they come from."""
    if sim is not None:
        return np.stack([sim.min(axis=0), sim.max(axis=0)], axis=1), "the simulator's logs"
    stated = policy.spec.trained_range
    if stated.keys() & policy.spec.obs:
        ends = [stated.get(name, (np.nan, np.nan)) for name in policy.spec.obs]
        return np.array(ends), "the policy's metadata"
    mean, deviation = read_normaliser(policy)
    source = f"the graph's normaliser, ±{DEVIATIONS} standard deviations"
    ends = mean[:, None] + DEVIATIONS * np.outer(deviation, [-1, 1])
    return ends, source if np.isfinite(mean).any() else None


def measure_readings(names: Sequence[str], obs: Rows, trained: Rows) -> list[Reading]:
    readings = []
    for name, values, (low, high) in zip(names, obs.T, trained.tolist(), strict=True):
        margin = _MARGIN * (high - low) + 1e-6 * abs(high)
        outside = float(((values < low - margin) | (values > high + margin)).mean())
        known = (None, None) if np.isnan(margin) else ((low, high), outside)
        readings.append(Reading(name, _ends(values), *known))
    return readings


def measure_actions(
    policy: Policy, actions: Sequence[Rows], logged: Sequence[Rows]
) -> list[Action]:
    """`logged` is empty, or has an array for each episode of `actions`."""
    given = np.concatenate(actions)
    changes = np.abs(np.concatenate([np.diff(episode, axis=0) for episode in actions]))
    errors = action_errors(given, np.concatenate(logged)).tolist() if logged else None
    measured = []
    for index, (low, high) in enumerate(_limits(policy).tolist()):
        values, bounded = given[:, index], np.isfinite([low, high])
        near = _AT_LIMIT * (high - low if bounded.all() else spread(given)[index])
        saturated = float(((values <= low + near) | (values >= high - near)).mean())
        jumps = float((changes[:, index] > JUMP * (high - low)).sum() / len(values))
        measured.append(
            Action(
                channel=policy.spec.act[index],
                seen=_ends(values),
                limits=(low if bounded[0] else None, high if bounded[1] else None),
                saturated=saturated if bounded.any() else None,
                largest_jump=float(changes[:, index].max(initial=0)),
                jumps=jumps if bounded.all() else None,
                logged_error=errors[index] if errors else None,
            )
        )
    return measured


def step_seconds(policy: Policy, obs: Rows) -> tuple[float, float]:
    """The median and 99th percentile of `Controller.step` on this computer."""
    with tempfile.TemporaryDirectory() as folder:
        policy.save(Path(folder) / "policy.onnx")
        controller = Controller(Path(folder) / "policy.onnx")
    stamps = [time.perf_counter()]
    for row in obs[:_TIMED_STEPS]:
        controller.step(row)
        stamps.append(time.perf_counter())
    median, slow = np.percentile(np.diff(stamps), [50, 99])
    return float(median), float(slow)


def ends_in_tanh(policy: Policy) -> bool:
    kinds = [node.op_type for node in pruned(policy.model, [ACTION]).graph.node]
    return [kind for kind in kinds if kind not in LAYOUT_OPS][-1:] == ["Tanh"]


def _limits(policy: Policy) -> Rows:
    """The declared limits, or else those that a last tanh or clip shows under huge readings."""
    pushed = np.concatenate(policy.run(probes(policy, spread=1e4)))
    ends = np.stack([pushed.min(axis=0), pushed.max(axis=0)], axis=1)
    at_ends = (pushed[..., None] == ends).mean(axis=0)
    flat = (at_ends > 0.1) & (ends[:, :1] < ends[:, 1:])
    limits = np.where(flat, ends, [-np.inf, np.inf])
    # Hidden layers that saturate themselves never push a last tanh to its ends.
    if ends_in_tanh(policy):
        limits[:] = -1, 1
    if not policy.spec.low:
        return limits
    declared = np.stack([policy.spec.low, policy.spec.high], axis=1)
    return np.where(np.isfinite(declared), declared, limits)


def _ends(values: np.ndarray) -> tuple[float, float]:
    return float(values.min()), float(values.max())
