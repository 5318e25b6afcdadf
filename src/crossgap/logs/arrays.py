"""Named arrays, as NPZ, MATLAB and HDF5 files and dictionaries hold them, become recordings."""

import dataclasses
import difflib
import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
import polars as pl

from crossgap.errors import CrossgapError
from crossgap.logs import limits, stamps
from crossgap.logs.names import fold
from crossgap.logs.recording import Column, Recording, Request, Stream
from crossgap.logs.tables import episode_column

_PERIODS = {"dt": 1, "sample.time": 1, "fs": -1, "fps": -1, "sample.rate": -1}  # name: exponent


class Stored(Protocol):
    """An array that need not be in memory until it is indexed."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: Any, /) -> Any: ...


@dataclasses.dataclass(frozen=True)
class Lazy:
    shape: tuple[int, ...]
    load: Callable[[], Any]

    def __getitem__(self, key: Any) -> Any:
        return self.load()[key]


def from_bare_array(array: np.ndarray, request: Request) -> Recording:
    widths = [names for names in request.layouts if (len(names),) == array.shape[1:]]
    if array.ndim != 2 or (request.layouts and not widths):
        expected = " or ".join(str(len(names)) for names in request.layouts) or "some"
        raise CrossgapError(
            f"Its shape is {array.shape}, but a log has one row per tick and {expected} columns: "
            "the policy's readings, then its actions if they were logged."
        )
    names = widths[0] if widths else [str(index) for index in range(array.shape[1])]
    return Recording([Stream(None, dict(zip(names, array.T.astype(np.float64), strict=True)))])


def from_arrays(
    arrays: Mapping[str, Stored], request: Request, part: str = "", *, either_way: bool = False
) -> list[Recording]:
    """Each array takes the clock of its own length whose name is most like its own.

    Rows run along the first axis, unless a clock says otherwise. With `either_way`, as MATLAB's
    users have it, an array with no clock runs along its longer axis.
    """
    limits.refuse_past(limits.CHANNELS, len(arrays), "arrays")
    series = {name: array for name, array in arrays.items() if math.prod(array.shape) > 1}
    series = series or {name: array for name, array in arrays.items() if array.shape == (1,)}
    clocks = _clocks(series, request)
    episode = episode_column(series)
    groups: dict[tuple[str | None, int], dict[str, Column]] = {}
    values = 0
    for name, array in series.items():
        if name in clocks or name == episode or not request.wants(name):
            continue
        clock, axis = _place(name, array.shape, clocks, either_way)
        rows = array.shape[axis]
        if math.prod(array.shape) // rows <= limits.ARRAY_WIDTH:
            values += math.prod(array.shape)
            limits.refuse_past(limits.VALUES, values, "numbers to read")
            table = np.moveaxis(np.asarray(array[...]), axis, 0)
            groups.setdefault((clock, rows), {}).update(_columns(name, table, request))
    limits.refuse_past(limits.CHANNELS, sum(map(len, groups.values())), "channels")
    streams, notes, period = [], [], _period(arrays)
    for (clock, rows), channels in groups.items():
        time = None if period is None or clocks else np.arange(rows) * period
        if clock is not None:
            time, assumed = stamps.to_seconds(clocks[clock], request)
            notes += assumed
        streams.append(Stream(time, channels))
    whole = Recording(streams, part=part, notes=tuple(notes))
    return [whole] if episode is None else _episodes(whole, np.ravel(series[episode][...]))


def _clocks(arrays: Mapping[str, Stored], request: Request) -> dict[str, pl.Series]:
    vectors = [name for name, array in arrays.items() if max(array.shape) == math.prod(array.shape)]
    leaves = {name: name.rsplit(".", 1)[-1] for name in vectors}
    named = stamps.time_names([*leaves.values()], request) + stamps.time_names(vectors, request)
    clocks: dict[str, pl.Series] = {}
    for name in (name for best in named for name in vectors if best in (name, leaves[name])):
        limits.refuse_past(limits.VALUES, max(arrays[name].shape), "stamps")
        column = pl.Series(name, _native(np.ravel(arrays[name][...])))
        if stamps.is_clock(leaves[name], column, request):
            clocks[name] = column
    if request.time is not None and not clocks:
        raise CrossgapError(f"There is no array {request.time!r}. Mend `time` in job.toml.")
    return clocks


def _native(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float64) if array.dtype.kind in "biuf" else array


def _place(
    name: str, shape: tuple[int, ...], clocks: Mapping[str, pl.Series], either_way: bool
) -> tuple[str | None, int]:
    """An array's clock, and the axis that its rows run along."""

    def kinship(clock: str) -> tuple[bool, float]:
        group, own = clock.rpartition(".")[0], name.rpartition(".")[0]
        # Only a suffix, as in `Time_id` and `Y_id`, tells apart the clocks of one group.
        likeness = difflib.SequenceMatcher(None, clock, name).ratio() if "_" in clock else 0.3
        return group == own, likeness

    for axis in (0, len(shape) - 1):
        if fitting := [clock for clock in clocks if len(clocks[clock]) == shape[axis]]:
            return max(fitting, key=kinship), axis
    return None, int(np.argmax(shape)) if either_way or shape[0] == 1 else 0


def _columns(name: str, table: np.ndarray, request: Request) -> dict[str, Column]:
    if table.dtype.kind not in "biuf":
        return {}
    indexes = {".".join([name, *map(str, index)]): index for index in np.ndindex(table.shape[1:])}
    return {
        channel: table[(slice(None), *index)].astype(np.float64)
        for channel, index in indexes.items()
        if request.wants(channel) or len(indexes) == 1
    }


def _period(arrays: Mapping[str, Stored]) -> float | None:
    for name, array in arrays.items():
        if fold(name) in _PERIODS and math.prod(array.shape) == 1:
            value = np.ravel(array[...])
            if value.dtype.kind in "iuf" and 0 < value[0] < np.inf:
                return float(value[0]) ** _PERIODS[fold(name)]
    return None


def _episodes(whole: Recording, labels: np.ndarray) -> list[Recording]:
    streams = [stream for stream in whole.streams if len(stream) == len(labels)]
    return [
        dataclasses.replace(
            whole, streams=[stream.rows(labels == label) for stream in streams], part=str(label)
        )
        for label in Counter(labels.tolist())
    ]


def members(name: str, value: Any, depth: int = 0) -> dict[str, Stored]:
    """The arrays inside nested dictionaries and record arrays, by their dotted names."""
    limits.refuse_past(limits.NESTING, depth, "levels of nesting")
    if not isinstance(value, Mapping) and not hasattr(value, "dtype"):
        value = np.asarray(value)
    keys = list(value) if isinstance(value, Mapping) else getattr(value.dtype, "names", None)
    if keys is None:
        if isinstance(value, np.ndarray) and value.dtype == object and value.size:
            value = np.array(
                value.tolist(), dtype=None if isinstance(value.flat[0], str) else float
            )
        return {name: value}
    found: dict[str, Stored] = {}
    for key in keys:
        found |= members(f"{name}.{key}" if name else str(key), value[key], depth + 1)
    return found
