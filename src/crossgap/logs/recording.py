"""The reader seam: a file goes in, and recordings on their own clocks come out."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from jaxtyping import Float

from crossgap.errors import CrossgapError
from crossgap.logs.names import fold

Column = Float[np.ndarray, " rows"]


@dataclass(frozen=True)
class Stream:
    """Rows that share a clock, such as a table or a topic.

    `time` is in seconds, or None when the rows carry no stamps. A cell with no value is NaN. In
    the `sparse` channels that is known to mean "not in this message", and never a lost value.
    """

    time: Column | None
    channels: dict[str, Column]
    sparse: frozenset[str] = frozenset()

    def __len__(self) -> int:
        columns = self.channels.values() if self.time is None else [self.time]
        return next((len(column) for column in columns), 0)

    def rows(self, which: slice | np.ndarray) -> "Stream":
        return Stream(
            None if self.time is None else self.time[which],
            {name: values[which] for name, values in self.channels.items()},
            self.sparse,
        )


@dataclass(frozen=True)
class Recording:
    """One run as it was logged. `part` tells apart the runs of one file."""

    streams: list[Stream]
    file: str = ""
    part: str = ""
    notes: tuple[str, ...] = ()  # sentences on what the reader left out or assumed
    aliases: dict[str, str] = field(default_factory=dict)  # a second name -> its channel

    @property
    def name(self) -> str:
        return f"{self.file}#{self.part}" if self.part else self.file

    @property
    def channels(self) -> dict[str, Column]:
        return {name: values for one in self.streams for name, values in one.channels.items()}

    @functools.cached_property
    def span(self) -> tuple[float, float] | None:
        """The earliest and the latest stamp."""
        clocks = [one.time for one in self.streams if one.time is not None and len(one)]
        if not clocks:
            return None
        return float(min(map(np.min, clocks))), float(max(map(np.max, clocks)))


@dataclass(frozen=True)
class Request:
    """What the caller needs of a file. A reader may return more, at the cost of memory."""

    channels: tuple[str, ...] | None = None  # None asks for all
    peek: bool = False  # the first rows are enough
    dt: float | None = None  # the policy's period, which can settle the unit of time
    time: str | None = None
    time_unit: str | None = None
    columns: tuple[str, ...] = ()  # names for a table with no header
    messages: Path | None = None  # a folder of .msg files
    layouts: tuple[tuple[str, ...], ...] = ()  # what the columns of a bare array may be

    def wants(self, name: str) -> bool:
        """Whether `name` is asked for, or is a message or an array that holds what is."""
        return self.channels is None or fold(name) in self._paths

    @functools.cached_property
    def _paths(self) -> set[str]:
        split = [fold(name).split(".") for name in self.channels or ()]
        return {".".join(parts[:end]) for parts in split for end in range(len(parts) + 1)}


Reader = Callable[[Path, Request], list[Recording]]

PEEK_ROWS = 1000


class NoTable(CrossgapError):
    """The file holds no rows of numbers. Among the logs of a folder, it is passed over."""
