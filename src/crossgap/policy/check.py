"""Hold a graph to the function that it was made from."""

import itertools
from collections.abc import Sequence

import numpy as np

from crossgap.errors import CrossgapError
from crossgap.policy.episodes import Rows, Step, run_episodes
from crossgap.policy.normaliser import read_normaliser
from crossgap.policy.policy import Policy

TOLERANCE = 1e-5
_BATCH = 64


def check_export(policy: Policy, source: Step, episodes: Sequence[Rows]) -> float:
    """The largest error, relative to the action's range, at batch sizes 1 and 64.

    `source(obs, state)` returns `(action, next_state)`. Each side carries its own state through
    whole episodes. An error above `TOLERANCE` raises.
    """
    expected = np.concatenate(run_episodes(source, policy.state_width, episodes, 1024))
    defined = np.isfinite(expected)
    if not defined.any(axis=0).all():
        raise CrossgapError(
            "The policy's action is NaN or infinite whatever it reads. Its training has probably "
            "diverged, or its normaliser divides by zero: export an earlier checkpoint."
        )
    scale = _action_range(policy, np.where(defined, expected, np.nan))
    enough = list(itertools.islice(itertools.cycle(episodes), max(_BATCH, len(episodes))))
    errors = []
    for batch, group in ((1, episodes), (_BATCH, enough)):
        actions = run_episodes(policy.step, policy.state_width, group, batch)[: len(episodes)]
        errors.append((np.abs(np.concatenate(actions) - expected) / scale)[defined].max())
    error = float(np.max(errors))
    if not error <= TOLERANCE:
        raise CrossgapError(
            f"The ONNX graph differs from its source by {error:.1e} of the action's range, and "
            f"{TOLERANCE:.0e} is allowed, so it was not kept. Check that the policy is "
            "deterministic, and that its readings are scaled as in training."
        )
    return error


def probes(policy: Policy, spread: float = 1.0) -> list[Rows]:
    """Random episodes of readings, around what the graph's normaliser expects."""
    rng = np.random.default_rng(0)
    draws = spread * rng.normal(size=(8, 24, policy.obs_width))
    draws[0] = rng.uniform(size=draws[0].shape)  # for graphs that take a root or a logarithm
    mean, deviation = read_normaliser(policy)
    readings = np.nan_to_num(mean) + np.nan_to_num(deviation, nan=1.0) * draws
    return list(readings.astype(np.float32))


def _action_range(policy: Policy, actions: Rows) -> np.ndarray:
    seen = np.nanmax(actions, axis=0) - np.nanmin(actions, axis=0)
    # Float32 rounds in proportion to an action's size, however little the action moves.
    floor = 0.1 * np.maximum(np.nanmax(np.abs(actions), axis=0), 1.0)
    declared = np.subtract(policy.spec.high or np.inf, policy.spec.low or -np.inf)
    return np.where(np.isfinite(declared) & (declared > 0), declared, np.maximum(seen, floor))
