"""How each channel of a log is doing: its rate, its gaps and its faults."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crossgap.logs import clock
from crossgap.logs.recording import Column, Recording
from crossgap.logs.resample import without_silences

Trace = tuple[Column | None, Column]  # stamps and values


@dataclass(frozen=True)
class ChannelHealth:
    name: str
    samples: int
    rate_hz: float | None
    gaps: int
    low: float
    mean: float
    high: float
    faults: tuple[str, ...]


def traces(recordings: Sequence[Recording]) -> dict[str, list[Trace]]:
    """Each channel's own samples, run by run."""
    found: dict[str, list[Trace]] = {}
    for recording in recordings:
        found |= {name: [] for name in recording.channels if name not in found}
        for stream in (part for whole in recording.streams for part in without_silences(whole)):
            for name, values in stream.channels.items():
                found[name].append((stream.time, values))
    return found


def examine(channels: dict[str, list[Trace]]) -> list[ChannelHealth]:
    timings: dict[int, tuple[float | None, int]] = {}  # most channels share their stamps
    report = []
    for name, runs in channels.items():
        clocks = [time for time, _ in runs if time is not None]
        for time in clocks:
            if id(time) not in timings:
                timings[id(time)] = clock.period(time), len(clock.dropouts(time))
        periods = [period for time in clocks if (period := timings[id(time)][0])]
        values = np.concatenate([values for _, values in runs])
        finite = values[np.isfinite(values)]
        low, mean, high = (f(finite) if len(finite) else np.nan for f in (np.min, np.mean, np.max))
        faults = [f"{len(values) - len(finite)} NaN or infinite"] * (len(finite) < len(values))
        if not len(finite):
            faults = ["empty"]
        elif low == high:
            faults.append("constant")
        else:
            faults += _stuck(runs, low, high) or _clipped(finite, low, high)
        rate = 1 / float(np.median(periods)) if periods else None
        gaps = sum(timings[id(time)][1] for time in clocks)
        report.append(ChannelHealth(name, len(finite), rate, gaps, low, mean, high, tuple(faults)))
    return report


def _stuck(runs: list[Trace], low: float, high: float) -> list[str]:
    """A channel that usually changes, frozen for far longer than it ever is otherwise."""
    holds, levels = [], []
    for _, values in runs:
        starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
        holds.append(np.diff(starts, append=len(values)))
        levels.append(values[starts])
    length, level = np.concatenate(holds), np.concatenate(levels)
    frozen = (length >= max(25, 25 * np.quantile(length, 0.9))) & (level > low) & (level < high)
    if len(length) < 20 or not frozen.any():
        return []
    longest = np.argmax(length * frozen)
    return [f"stuck at {level[longest]:.4g} for {length[longest]} samples"]


def _clipped(values: Column, low: float, high: float) -> list[str]:
    """Samples pile up on an extreme, far more than on any value near it. Zero is only rest."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 20:
        return []
    piles = [
        (limit, count)
        for limit, count, near in ((low, counts[0], counts[1:6]), (high, counts[-1], counts[-6:-1]))
        if limit != 0 and count >= max(5, 0.01 * len(values), 5 * near.max())
    ]
    return [f"clipped at {limit:.4g} ({count / len(values):.0%})" for limit, count in piles]
