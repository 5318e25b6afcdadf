"""The evidence on a dry run's page."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from crossgap.policy.dry_run import JUMP, Action, Reading
from crossgap.policy.episodes import Rows
from crossgap.report.page import Section
from crossgap.report.panels import BLUE, GREEN, GREY, ORANGE, add_legend, panels

_PANELS = 12
_STEPS = 250


def actions_section(
    actions: Sequence[Action], episode: str, dt: float, given: Rows, logged: Rows | None
) -> Section:
    """`given` and `logged` are the actions of one episode."""
    shown = _worst([max(action.logged_error or 0, action.saturated or 0) for action in actions])
    figure, axes = panels([actions[index].channel for index in shown], "seconds")
    seconds = dt * np.arange(min(len(given), _STEPS))
    for axis, index in zip(axes, shown, strict=True):
        if logged is not None:
            axis.plot(seconds, logged[:_STEPS, index], color=ORANGE, lw=1.8, label="logged")
        axis.plot(seconds, given[:_STEPS, index], color=BLUE, lw=0.9, label="the policy's")
        for limit in actions[index].limits:
            if limit is not None:
                axis.axhline(limit, color=GREY, lw=0.8, ls=":")
    add_legend(figure)
    header = ["Action", "Given", "Limits", "At a limit", "Largest jump", "Jumps", "Off the log by"]
    rows = [
        [
            action.channel,
            _span(action.seen),
            _span(action.limits),
            _share(action.saturated),
            f"{action.largest_jump:.3g}",
            _share(action.jumps),
            _share(action.logged_error),
        ]
        for action in actions
    ]
    text = (
        f"A jump is a change of over {JUMP:.0%} of the range between the limits in one step. The "
        "last column is the mean difference, as a share of the logged action's standard "
        f"deviation. The plots show the start of {episode}, with the limits dotted."
    )
    return Section("Actions", text + _left_out(shown, actions), [header, *rows], figure)


def readings_section(readings: Sequence[Reading], obs: Rows, source: str | None) -> Section:
    shown = _worst([reading.outside or 0 for reading in readings])
    rows = [
        [reading.channel, _span(reading.seen), _span(reading.trained), _share(reading.outside)]
        for reading in sorted(readings, key=lambda reading: -(reading.outside or 0))
    ]
    text = f"The trained range comes from {source}." if source else "The trained range is unknown."
    return Section(
        "Readings",
        text + _left_out(shown, readings),
        [["Reading", "Logged", "Trained", "Steps outside"], *rows],
        _histograms([readings[index] for index in shown], obs[:, shown]),
    )


def _histograms(readings: Sequence[Reading], obs: Rows) -> Figure:
    figure, axes = panels([reading.channel for reading in readings])
    for axis, reading, values in zip(axes, readings, obs.T, strict=True):
        ends = [*reading.seen, *(reading.trained or ())]
        # A constant channel still needs a bar of some width.
        pad = 0.02 * np.ptp(ends) or 0.01 * abs(ends[0]) or 1.0
        bins = np.linspace(min(ends) - pad, max(ends) + pad, 61)
        axis.hist(values, bins.tolist(), color=ORANGE, histtype="stepfilled", label="logged")
        if reading.trained:
            axis.axvspan(*reading.trained, color=GREEN, alpha=0.15, zorder=0, label="trained range")
        axis.set_yticks([])
    add_legend(figure)
    return figure


def _worst(scores: Sequence[float]) -> list[int]:
    return sorted(np.argsort(np.negative(scores), kind="stable")[:_PANELS].tolist())


def _left_out(shown: Sequence[int], channels: Sequence[object]) -> str:
    return f" Only the {len(shown)} worst channels are plotted." * (len(shown) < len(channels))


def _span(ends: tuple[float | None, float | None] | None) -> str:
    if ends is None or ends == (None, None):
        return "unknown"
    return " to ".join("any" if end is None else f"{end:.3g}" for end in ends)


def _share(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"
