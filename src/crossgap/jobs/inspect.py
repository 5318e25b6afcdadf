"""Channels, rates, gaps and faults of logs, as they were recorded."""

import json
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crossgap.errors import CrossgapError
from crossgap.logs import clock
from crossgap.logs.findings import Findings
from crossgap.logs.health import ChannelHealth, Trace, examine, traces
from crossgap.logs.names import fold
from crossgap.logs.recording import Column, Recording, Request
from crossgap.logs.sources import LogSource, Readers, read_recordings
from crossgap.logs.starter import starter_job

if TYPE_CHECKING:
    from crossgap.policy.load import PolicySource

_MOST_PLOTTED = 60
_MOST_LISTED = 20


@dataclass(frozen=True)
class Inspection:
    """`episodes` are those of `to_json`; `starter` is the text of a first job.toml."""

    episodes: list[dict[str, Any]]
    channels: list[ChannelHealth]
    findings: list[str]
    starter: str | None = None
    written: tuple[Path, ...] = ()

    def to_json(self) -> str:
        return json.dumps({"episodes": self.episodes}, indent=1, allow_nan=False)

    def summary(self) -> str:
        runs = [("log", "rows", "seconds")] + [
            (one["file"], f"{one['rows']:,}", _duration(one))
            for one in self.episodes[:_MOST_LISTED]
        ]
        if len(self.episodes) > _MOST_LISTED:
            runs.append((f"and {len(self.episodes) - _MOST_LISTED} more", "", ""))
        header = ("channel", "samples", "Hz", "gaps", "min", "mean", "max", "faults")
        parts = [_table(runs), _table([header, *map(_row, self.channels)], last_is_text=True)]
        parts += ["\n".join(self.findings)] if self.findings else []
        if self.written:
            parts.append("\n".join(f"Wrote {path}" for path in self.written))
        elif self.starter:
            parts.append(f"A starter job.toml:\n\n{self.starter.rstrip()}")
        return "\n\n".join(parts)


def inspect(
    logs: LogSource,
    *,
    policy: "PolicySource | None" = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    readers: Readers | None = None,
) -> Inspection:
    """Describe logs. With `out`, plot them; with `policy`, draft a job.toml that feeds it."""
    findings = Findings()
    recordings = list(read_recordings(logs, Request(), findings, readers))
    channels = traces(recordings)
    if not channels:
        causes = " ".join(
            [f"{recordings[0].name} holds no channel of numbers.", *findings.sentences()]
        )
        raise CrossgapError(f"{causes} Check that it is a log, with one row per sample.")
    for recording in recordings:
        jumps = [len(clock.restarts(s.time)) for s in recording.streams if s.time is not None]
        findings.count("Clocks that jump back", recording.name, max(jumps, default=0))
        if not jumps:
            findings.add("No time column was found", recording.name)
    health = examine(channels)
    names = [*channels, *(alias for one in recordings for alias in one.aliases)]
    starter = None if policy is None else _starter(policy, logs, names)
    written: tuple[Path, ...] = ()
    if out is not None:
        changing = (one.name for one in health if one.low < one.high)
        moving = [name for name in changing if ".header." not in f".{fold(name)}"] or list(channels)
        if len(moving) > _MOST_PLOTTED:
            findings.add(
                f"The plot shows {_MOST_PLOTTED} of the {len(moving)} channels that change"
            )
        plotted = {name: channels[name] for name in moving[:_MOST_PLOTTED]}
        written = _write(Path(out), overwrite, plotted, starter)
    return Inspection(
        list(map(_episode, recordings)), health, findings.sentences(), starter, written
    )


def _starter(source: "PolicySource", logs: LogSource, channels: Collection[str]) -> str:
    from crossgap.policy.load import load_policy

    policy = load_policy(source)
    widths = policy.obs_width, policy.act_width
    return starter_job(_path(source) or "policy.onnx", _path(logs), policy.spec, widths, channels)


def _path(source: object) -> str | None:
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    return str(Path(source).absolute()) if isinstance(source, str | os.PathLike) else None


def _write(
    out: Path, overwrite: bool, channels: dict[str, list[Trace]], starter: str | None
) -> tuple[Path, ...]:
    from crossgap.report.channel_plots import plot_channels
    from crossgap.work.results import whole_result

    with whole_result(out, overwrite) as folder:
        plot_channels(channels).savefig(folder / "channels.png", dpi=100)
        if starter:
            (folder / "job.toml").write_text(starter, encoding="utf-8")
        return tuple(out / path.name for path in sorted(folder.iterdir()))


def _episode(recording: Recording) -> dict[str, Any]:
    start, end = recording.span or (None, None)
    return {
        "file": recording.name,
        "rows": sum(map(len, recording.streams)),
        "start_s": start,
        "end_s": end,
        "channels": {name: _first_and_mean(one) for name, one in recording.channels.items()},
    }


def _first_and_mean(values: Column) -> dict[str, float | None]:
    finite = values[np.isfinite(values)]
    if not len(finite):
        return {"first": None, "mean": None}
    # Divided first, so that a sum of huge values cannot overflow.
    return {"first": float(finite[0]), "mean": float(np.sum(finite / len(finite)))}


def _duration(episode: dict[str, Any]) -> str:
    return "" if episode["start_s"] is None else f"{episode['end_s'] - episode['start_s']:.2f}"


def _row(one: ChannelHealth) -> tuple[str, ...]:
    figures = (f"{value:.4g}" if one.samples else "" for value in (one.low, one.mean, one.high))
    rate = f"{one.rate_hz:.4g}" if one.rate_hz else ""
    return one.name, f"{one.samples:,}", rate, str(one.gaps), *figures, ", ".join(one.faults)


def _table(rows: Sequence[Sequence[str]], last_is_text: bool = False) -> str:
    # A name from a log must not be able to steer the terminal.
    rows = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    left = {0, len(widths) - 1} if last_is_text else {0}
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index in left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )
