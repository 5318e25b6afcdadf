"""What a stream's stamps say: its period, its dropouts and where it starts again."""

import itertools

import numpy as np
from jaxtyping import Float, Int

from crossgap.logs.recording import Column, Stream

# Waits up to this many usual steps are jitter, or a lost message or two.
DROPOUT_STEPS = 3.5


def longest_usual_step(time: Column) -> float:
    """A high quantile, so that the wait between bursts of messages counts as usual."""
    steps = _sampled_steps(time)
    steps = steps[steps > 0]
    return float(np.quantile(steps, 0.95, method="lower")) if len(steps) else 0.0


def dropouts(time: Column, dt: float = 0.0) -> Int[np.ndarray, " gaps"]:
    """The rows that a dropout follows. A wait that a policy at `dt` would not notice is none."""
    return np.flatnonzero(np.diff(time) > DROPOUT_STEPS * max(longest_usual_step(time), dt))


def period(time: Column) -> float | None:
    """The mean step outside dropouts and restarts. Unlike the median, it holds under bursts."""
    steps = _sampled_steps(time)
    usual = steps[(steps >= 0) & (steps <= DROPOUT_STEPS * longest_usual_step(time))]
    if not usual.any():
        return None
    # Where the clock is steady, a lost row must not lengthen the period.
    middle = np.median(usual)
    steady = usual[abs(usual - middle) < 0.5 * middle]
    return float((steady if len(steady) > 0.9 * len(usual) else usual).mean())


def restarts(time: Column, dt: float = 0.0) -> Int[np.ndarray, " jumps"]:
    """The rows at which the clock has jumped back, by more than jitter would take it."""
    steps = np.diff(time)
    if not (steps < 0).any():
        return np.zeros(0, int)
    return np.flatnonzero(steps < -0.5 * max(period(time) or 0.0, dt)) + 1


def split_at_restarts(stream: Stream, dt: float) -> list[Stream]:
    """Pieces whose stamps never fall. A row stamped a little early keeps its place in line."""
    assert stream.time is not None
    pieces = []
    for start, end in itertools.pairwise([0, *restarts(stream.time, dt), len(stream)]):
        time = stream.time[start:end]
        time = np.maximum.accumulate(time) if (time[1:] < time[:-1]).any() else time
        pieces.append(Stream(time, stream.rows(slice(start, end)).channels, stream.sparse))
    return pieces


def latest(time: Column, ticks: Column) -> Int[np.ndarray, " ticks"]:
    """The last row stamped at or before each tick, or -1."""
    return np.searchsorted(time, ticks + rounding(ticks), side="right") - 1


def rounding(time: Column) -> float:
    """How far apart two stamps may be and still be the same instant."""
    return max(1e-9, 2 * float(np.spacing(np.abs(time[:: max(len(time) - 1, 1)]).max(initial=0.0))))


def live_spans(time: Column, dt: float) -> Float[np.ndarray, "spans 2"]:
    """When a stream's latest value is fresh: from a row until the next one is overdue."""
    last = np.append(dropouts(time, dt), len(time) - 1)
    first = np.append(0, last[:-1] + 1)
    return np.stack([time[first], time[last] + 0.99 * longest_usual_step(time)], axis=1)


def overlap(
    ours: Float[np.ndarray, "a 2"], theirs: Float[np.ndarray, "b 2"]
) -> Float[np.ndarray, "c 2"]:
    shared = [
        (max(start, other_start), min(end, other_end))
        for start, end in ours
        for other_start, other_end in theirs[
            np.searchsorted(theirs[:, 1], start) : np.searchsorted(theirs[:, 0], end, "right")
        ]
    ]
    return np.reshape(shared, (-1, 2))


def _sampled_steps(time: Column) -> Column:
    """Of a long log, enough to judge its rhythm. Whole blocks, so that bursts cannot alias."""
    blocks = len(time) // 1000
    if blocks < 100:
        return np.diff(time)
    return np.diff(time[: blocks * 1000].reshape(-1, 1000)[:: blocks // 50]).ravel()
