"""Try other wirings of the readings, to find one under which a policy gives the logged actions."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.optimize import approx_fprime, least_squares, linear_sum_assignment

from crossgap.policy.episodes import Rows
from crossgap.policy.policy import Policy

_ROWS = 48
_MOST_SOLVED_EXACTLY = 100  # readings
# One search may run this many bytes of graph, counted once for each row: a few seconds' work.
_EFFORT = 6e11
_SMALLEST_GRAPH = 200_000  # bytes; below this, the time goes to overhead


@dataclass(frozen=True)
class Wiring:
    """Input i of the policy takes `scale[i] * reading[order[i]] + shift[i]`."""

    order: Int[np.ndarray, " obs"]
    scale: Float[np.ndarray, " obs"]
    shift: Float[np.ndarray, " obs"]

    @classmethod
    def straight(cls, width: int) -> "Wiring":
        return cls(np.arange(width), np.ones(width), np.zeros(width))

    @property
    def reordered(self) -> bool:
        return bool((self.order != np.arange(len(self.order))).any())

    def rescaled(self, scale: np.ndarray, shift: np.ndarray) -> "Wiring":
        return dataclasses.replace(self, scale=scale, shift=shift)

    def __call__(self, obs: Rows) -> Rows:
        return obs[:, self.order] * self.scale + self.shift


class Sample:
    """A few logged rows, on which many wirings can be tried."""

    def __init__(self, policy: Policy, obs: Sequence[Rows], logged: Sequence[Rows]) -> None:
        self.policy, self.all_obs = policy, np.concatenate(obs)
        count = max(_ROWS, 4 * policy.obs_width // policy.act_width)
        if policy.state_width:  # memory is known only from an episode's start
            longest = int(np.argmax([len(episode) for episode in obs]))
            self.obs, self.logged = obs[longest][:count], logged[longest][:count]
        else:
            rows = np.random.default_rng(0).permutation(len(self.all_obs))[:count]
            self.obs, self.logged = self.all_obs[rows], np.concatenate(logged)[rows]
        self.trials = int(_EFFORT / max(policy.model.ByteSize(), _SMALLEST_GRAPH) / len(self.obs))

    def actions(self, wiring: Wiring) -> Rows:
        return np.nan_to_num(self.policy.run([wiring(self.obs)])[0])


def spread(values: Rows) -> Float[np.ndarray, " width"]:
    """Each column's standard deviation, with a floor for columns that hardly move."""
    return np.maximum(values.std(axis=0, dtype=float), 0.01 * np.abs(values).max(axis=0) + 1e-9)


def best_columns(actions: Rows, logged: Rows) -> Int[np.ndarray, " act"]:
    """For each logged action, the policy's output that it is taken to be."""
    stride = 1 + len(logged) // 1000
    return linear_sum_assignment(distances(actions[::stride], logged[::stride]))[1]


def fit_scales(sample: Sample, starts: Sequence[Wiring]) -> Wiring:
    """Least squares on every reading's scale and shift, from each start."""
    centre, size = sample.all_obs.mean(axis=0), spread(sample.all_obs)
    action_size = spread(sample.logged)
    steps = min(40, sample.trials // (2 * len(centre) + 1) // (len(starts) + 1))

    def fitted(start: Wiring) -> Wiring:
        def moved(change: np.ndarray) -> Wiring:
            gain, move = np.split(change, 2)
            return start.rescaled(
                start.scale * (1 + gain), start.shift + start.scale * (move * size - gain * centre)
            )

        def residuals(change: np.ndarray) -> np.ndarray:
            errors = (sample.actions(moved(change)) - sample.logged) / action_size
            # The small pull keeps readings that the logs say nothing about where they are.
            return np.concatenate([errors.ravel(), 1e-3 * change])

        def slopes(change: np.ndarray) -> np.ndarray:
            # Float32 needs a far wider difference than SciPy takes near zero.
            return approx_fprime(change, residuals, 1e-3)

        zero = np.zeros(2 * len(centre))
        if not steps:
            return start
        # A fit that has stalled will not come to explain the logs.
        solver = "exact" if len(centre) <= _MOST_SOLVED_EXACTLY else "lsmr"
        best = least_squares(residuals, zero, slopes, ftol=1e-3, max_nfev=steps, tr_solver=solver)
        return moved(best.x)

    def error(wiring: Wiring) -> float:
        return float((np.abs(sample.actions(wiring) - sample.logged) / action_size).mean())

    # Small steps do not lead from one sign to the other.
    flips = [starts[0].rescaled(1 - 2 * one, starts[0].shift) for one in np.eye(len(centre))]
    starts = [starts[0], min(flips[: sample.trials], key=error, default=starts[0]), *starts[1:]]
    return min(map(fitted, starts), key=error)


def distances(
    actions: Float[np.ndarray, "*tries rows act"], logged: Rows
) -> Float[np.ndarray, "*tries act act"]:
    """The error of each output as each logged action. Axes before the rows' are kept."""
    gaps = np.abs(logged[:, :, None] - actions[..., None, :]).mean(axis=-3)
    return np.nan_to_num(gaps / spread(logged)[:, None], nan=1e9, posinf=1e9)
