"""How the channels of simulated logs drive each other, and how well other logs obey that."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

Table = Float[np.ndarray, "rows channels"]

DELAYS = (0, 1, 2, 4, 8)  # ticks by which an action may honestly come late
_SPAN = 4  # ticks; a change over several stands out from sensor noise
_MOST_WINDOWS = 1500
_MOST_FOR_PRODUCTS = 6
_RELIABLE = 0.1


class Windows:
    """Short stretches of logs. Readings come first in a row, then actions."""

    def __init__(self, runs: Sequence[Table], readings: int) -> None:
        lead = DELAYS[-1]
        joined = np.concatenate(runs)
        ends = np.cumsum([len(run) for run in runs])
        starts = np.concatenate(
            [
                np.arange(end - len(run) + lead, end - _SPAN)
                for run, end in zip(runs, ends, strict=True)
            ]
        )
        if len(starts) > _MOST_WINDOWS:
            starts = starts[np.linspace(0, len(starts) - 1, _MOST_WINDOWS).astype(int)]
        rows = starts[:, None] + np.arange(_SPAN + 1)
        self.readings = readings
        self.change = (joined[rows[:, -1]] - joined[rows[:, 0]])[:, :readings]
        self._levels = {}
        for delay in DELAYS:
            level = joined[rows[:, :-1] - delay].mean(axis=1)
            level[:, :readings] = joined[rows, :readings].mean(axis=1)
            self._levels[delay] = level

    def __len__(self) -> int:
        return len(self.change)

    def level(self, delay: int = 0) -> Table:
        return self._levels[delay]

    def rates(self) -> list[tuple[int, int]]:
        """Pairs of readings in which the second is the first one's rate of change."""
        level = self.level()[:, : self.readings]
        change, level = (
            (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-30) for x in (self.change, level)
        )
        likeness = change.T @ level / len(self)
        return [(i, int(row.argmax())) for i, row in enumerate(likeness) if row.max() > 0.8]


class Relations:
    """A regression of each reading's change on the level of all channels.

    Only the readings that it explains in simulated windows it was not fitted to are judged.
    """

    def __init__(self, sim: Windows) -> None:
        level = sim.level()
        self._mean, self._spread = level.mean(axis=0), level.std(axis=0) + 1e-12
        half = len(sim) // 2
        # Products of channels capture sines and cosines, but extrapolate badly: they are used
        # only for the readings that cannot be explained without them.
        inputs = self._inputs(level)
        fits = []
        for count in (level.shape[1] + 1, inputs.shape[1]):
            trial = _ridge(inputs[:half], sim.change[:half], count)
            error = _mismatch(inputs[half:] @ trial, sim.change[half:])
            fits.append((error < _RELIABLE, _ridge(inputs, sim.change, count)))
        (plain_is_enough, plain), (products_help, rich) = fits
        self.judged = np.flatnonzero(plain_is_enough | products_help)
        self._weights = np.where(plain_is_enough, plain, rich)[:, self.judged]

    def _inputs(self, level: Table) -> Float[np.ndarray, "rows inputs"]:
        z = (level - self._mean) / self._spread
        columns = [np.ones((len(z), 1)), z]
        if z.shape[1] <= _MOST_FOR_PRODUCTS:
            first, second = np.triu_indices(z.shape[1], 1)
            columns.append(z[:, first] * z[:, second])
        return np.hstack(columns)

    def mismatch(
        self,
        real: Windows,
        source: Int[np.ndarray, " channels"],
        scale: Float[np.ndarray, " channels"],
        delay: int = 0,
        muted: Sequence[int] = (),
    ) -> Float[np.ndarray, " judged"]:
        """The error of each judged reading, if channel i were `scale[i] * real[source[i]]`.

        A `muted` channel tells the others nothing, as if its sensor or motor were dead.
        """
        level = real.level(delay)[:, source] * scale
        level[:, muted] = self._mean[list(muted)]
        change = real.change[:, source[self.judged]] * scale[self.judged]
        return _mismatch(self._inputs(level) @ self._weights, change)


def _ridge(inputs: Table, targets: Table, count: int) -> Float[np.ndarray, "inputs readings"]:
    """Weights on the first `count` inputs, and zeros on the rest."""
    used = inputs[:, :count]
    weights = np.zeros((inputs.shape[1], targets.shape[1]))
    gram = used.T @ used + 1e-4 * len(used) * np.eye(count)
    weights[:count] = np.linalg.solve(gram, used.T @ targets)
    return weights


def _mismatch(predicted: Table, actual: Table) -> Float[np.ndarray, " channels"]:
    """0 where they agree up to an offset, 1 where they are unrelated and 2 where opposite."""
    total = predicted.var(axis=0) + actual.var(axis=0)
    return np.divide((predicted - actual).var(axis=0), total, np.ones_like(total), where=total > 0)
