"""A table, from any file or data frame, becomes one recording per episode."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from crossgap.errors import CrossgapError, nearest
from crossgap.logs import limits, nested, stamps
from crossgap.logs.names import fold
from crossgap.logs.recording import Recording, Request, Stream

_EPISODE_NAMES = ("episode", "episode.index", "episode.id")


def episode_column(names: Collection[str]) -> str | None:
    return next((name for name in names if fold(name) in _EPISODE_NAMES), None)


def needed_columns(names: Collection[str], request: Request) -> list[str]:
    """The columns to read: those asked for, and those that place them in time or on a joint."""
    limits.refuse_past(limits.CHANNELS, len(names), "columns")
    known = set(names)
    needed = {episode_column(names), *stamps.time_names(names, request)[:4]}
    needed |= {_nanoseconds_column(name, known) for name in needed if name}
    needed.add(next(iter(names), None) if _unnamed(names) else None)
    for name in names:
        joints = nested.joint_names_column(name, known)
        if request.wants(name) or (joints and request.wants(nested.array_name(name))):
            needed |= {name, joints}
    return [name for name in names if name in needed]


def from_table(frame: pl.DataFrame, request: Request) -> list[Recording]:
    clock, episode = _clock(frame, request), episode_column(frame.columns)
    placing = [name for name in (episode, None if clock is None else clock.name) if name]
    asked = [name for name in placing if name in (request.channels or ())]
    channels, sparse = nested.flatten(frame.drop(set(placing) - set(asked)))
    notes = _unread_text(frame.drop(placing), channels, request)
    if episode is None:
        return [_recording(Stream(None, channels, sparse), clock, request, "", notes)]
    if frame[episode].null_count():
        row = frame[episode].is_null().arg_true()[0] + 1
        raise CrossgapError(
            f"The column {episode!r} is empty in row {row} of the data. Give every row its episode."
        )
    whole = Stream(None, channels, sparse)
    if frame[episode].dtype == pl.String:  # spreadsheets mix in no-break spaces
        frame = frame.with_columns(frame[episode].str.replace_all(r"\s+", " "))
    groups = (
        frame.select(label=episode).with_row_index("row").group_by("label", maintain_order=True)
    )
    recordings = []
    for (label,), group in groups:
        rows = group["row"].to_numpy()
        part = f"{label:.15g}" if isinstance(label, float) else str(label)
        own_clock = None if clock is None else clock.gather(rows)
        recordings.append(_recording(whole.rows(rows), own_clock, request, part, notes))
    return recordings


def _unread_text(frame: pl.DataFrame, channels: Collection[str], request: Request) -> list[str]:
    """Text is no channel. Say so where it was asked for, or was meant as numbers."""
    notes, asked = [], {fold(name) for name in request.channels or ()}
    for column in frame.select(pl.col(pl.String)):
        if column.name in channels or not column.count():
            continue
        unread = column.filter(nested.numbers(column).is_null()).drop_nulls()
        fault = f"The column {column.name!r} holds text, such as {unread[0][:40]!r}"
        if fold(column.name) in asked:
            raise CrossgapError(f"{fault}. Save it as plain numbers, with no units or grouping.")
        if re.match(r"[-+]?\d[^:]*$", unread[0]):
            notes.append(f"{fault}, and was passed over")
    return notes


def _recording(
    rows: Stream, clock: pl.Series | None, request: Request, part: str, notes: list[str]
) -> Recording:
    time, assumed = (None, []) if clock is None else stamps.to_seconds(clock, request)
    stream = Stream(time, rows.channels, rows.sparse)
    return Recording([stream], part=part, notes=(*notes, *assumed))


def _clock(frame: pl.DataFrame, request: Request) -> pl.Series | None:
    for name in stamps.time_names(frame.columns, request):
        column = frame[name]
        if column.dtype == pl.String and nested.numbers(column.head(1)).count():
            column = nested.numbers(column)
        if column.dtype.is_nested() or not stamps.is_clock(name, column, request):
            continue
        fraction = _nanoseconds_column(name, frame.columns)
        return column + frame[fraction] / 1e9 if fraction else column
    if request.time is not None:
        raise CrossgapError(
            f"There is no time column {request.time!r}. Set `time` in job.toml to a column that "
            f"exists, such as {nearest(request.time, frame.columns)}."
        )
    if _unnamed(frame.columns):
        first = frame.to_series(0)
        if first.dtype == pl.String:
            return first if first.str.contains(r"\d:\d\d").all() else None
        steps = np.diff(first.to_numpy())
        # A position can rise too, but not in equal steps.
        if stamps.rises(first.to_numpy()) and np.all(steps >= 0):
            low, high = np.quantile(steps, [0.25, 0.75])
            return first if high < 1.5 * low else None
    return next((column for column in frame if column.dtype == pl.Datetime), None)


def _unnamed(names: Collection[str]) -> bool:
    """Whether the columns go by their numbers, as in a file with no header."""
    return next(iter(names), "") == "0" and all(name.isdigit() for name in names)


def _nanoseconds_column(seconds: str, names: Collection[str]) -> str | None:
    """ROS splits a stamp into `secs` and `nsecs`, or `sec` and `nanosec`."""
    spellings = (re.sub(r"secs?$", unit, seconds) for unit in ("nsecs", "nsec", "nanosec"))
    return next((name for name in spellings if name != seconds and name in names), None)
