"""The channels of a log against time."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from crossgap.logs import clock
from crossgap.logs.health import Trace
from crossgap.logs.recording import Column
from crossgap.report.panels import BLUE, GREY, panels

_RUNS_DRAWN = 6
_POINTS = 1500


def plot_channels(channels: Mapping[str, Sequence[Trace]]) -> Figure:
    """A panel per channel: the first run in blue, and the next few in grey."""
    timed = all(time is not None for runs in channels.values() for time, _ in runs)
    figure, axes = panels(list(channels), "seconds from the first sample" if timed else "samples")
    for axis, runs in zip(axes, channels.values(), strict=True):
        for index, (time, values) in enumerate(runs[:_RUNS_DRAWN]):
            x = time - time[:1] if timed and time is not None else np.arange(len(values)) * 1.0
            style = {"color": GREY, "alpha": 0.4, "zorder": 1} if index else {"color": BLUE}
            marker = "." if len(values) < 30 else ""
            axis.plot(*_outline(x, values), linewidth=0.7, marker=marker, **style)  # type: ignore[arg-type]
    return figure


def _outline(x: Column, y: Column) -> tuple[Column, Column]:
    """Few enough points to draw, with every spike kept and the line broken at each gap."""
    breaks = np.union1d(clock.dropouts(x) + 1, clock.restarts(x))
    x, y = np.insert(x, breaks, x[breaks]), np.insert(y, breaks, np.nan)
    if len(y) <= 2 * _POINTS:
        return x, y
    starts = np.linspace(0, len(y), _POINTS, endpoint=False).astype(int)
    extremes = np.column_stack([np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)])
    return np.repeat(x[starts], 2), extremes.ravel()
