"""A term of job.toml: some of the policy's channels, built from a log's fields."""

import dataclasses
import functools
import runpy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from crossgap.channels import Role, numbered
from crossgap.errors import CrossgapError, nearest
from crossgap.logs.gravity import Gravity
from crossgap.logs.names import bind_names, elements
from crossgap.logs.pairing import missing
from crossgap.logs.recording import Column

Block = Float[np.ndarray, "rows width"]


@dataclass(frozen=True)
class Term:
    """Fields or a transform, then tare, gravity, (value + offset) * scale, clip and history."""

    name: str
    fields: tuple[str, ...] = ()
    single: bool = False  # given as `field`: its one channel is `name`, not `name.0`
    transform: str | None = None
    role: Role | None = None
    tare: float | None = None  # seconds
    gravity: Gravity | None = None
    offset: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()
    clip: tuple[float, ...] = ()
    history: int = 1
    newest_first: bool = False
    # Learned from the logs:
    size: int | None = None
    reads: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        """Values per tick, before history."""
        return len(self.fields) if self.size is None else self.size

    @property
    def channels(self) -> tuple[str, ...]:
        count = self.width * self.history
        return (self.name,) if self.single and count == 1 else numbered(self.name, count)

    @property
    def newest(self) -> range:
        """The channels that hold the present tick."""
        start = 0 if self.newest_first else self.width * (self.history - 1)
        return range(start, start + self.width)

    @property
    def inputs(self) -> tuple[str, ...]:
        return (*self.fields, *self.reads, *(self.gravity.fields if self.gravity else ()))

    def bound(self, sample: Mapping[str, Column], action_count: int) -> "Term":
        """With whole arrays spelled out, and the transform run once to see what it reads."""
        fields = tuple(one for field in self.fields for one in elements(field, sample) or [field])
        term = dataclasses.replace(self, fields=fields)
        if self.transform:
            log = TransformLog(sample)
            size = term.run_transform(log).shape[1]
            term = dataclasses.replace(term, size=size, reads=tuple(log.reads))
        elif not fields:
            term = dataclasses.replace(term, size=self.size or action_count)
        for key in ("offset", "scale"):
            if len(getattr(term, key)) not in (0, 1, term.width):
                raise CrossgapError(
                    f"The term {self.name!r} has {term.width} values, but its {key} has "
                    f"{len(getattr(term, key))}. Give one number, or one per value."
                )
        if self.gravity and term.width != 3:
            raise CrossgapError(f"The term {self.name!r} needs three force fields for `gravity`.")
        return term

    def run_transform(self, log: "TransformLog") -> Block:
        try:
            with np.errstate(all="ignore"):  # a NaN is reported later, with its time
                values = np.asarray(function_in_file(str(self.transform))(log), dtype=float)
        except CrossgapError:
            raise
        except Exception as error:
            raise CrossgapError(
                f"The transform {self.transform} failed with {type(error).__name__}: {error}"
            ) from error
        rows = len(log["time"])
        if values.ndim not in (1, 2) or len(values) != rows:
            raise CrossgapError(
                f"The transform {self.transform} returned the shape {values.shape} for {rows} "
                "ticks. Return one row per tick, for instance with numpy.column_stack."
            )
        return values.reshape(rows, -1)

    def values(self, run: Mapping[str, Column], trial: slice, actions: Block | None) -> Block:
        """One row per tick of `trial`, a stretch of the run in which the policy drove."""
        log = {name: run[name][trial] for name in ("time", *self.inputs)}
        if self.transform:
            values = self.run_transform(TransformLog(log))
        elif len(self.fields) == 1:
            values = log[self.fields[0]][:, None]
        elif self.fields:
            values = np.column_stack([log[field] for field in self.fields])
        else:
            assert actions is not None
            values = np.vstack([np.zeros_like(actions[:1]), actions[:-1]])
        if self.tare is not None:
            resting = log["time"] - log["time"][0] < max(self.tare - 1e-6, 1e-9)
            values = values - values[resting].mean(axis=0)
        if self.gravity:
            zeroed_at = 0 if self.tare is None else trial.start
            values = self.gravity.compensate(values, run, trial, zeroed_at)
        if self.offset or self.scale:
            values = (values + np.array(self.offset or 0.0)) * np.array(self.scale or 1.0)
        return np.clip(values, self.clip[0], self.clip[1]) if self.clip else values

    def stacked(self, values: Block) -> Block:
        """Each row with its past. The first row stands in for the ticks before it."""
        if self.history == 1:
            return values
        ages = np.arange(self.history)[:: 1 if self.newest_first else -1]
        rows = np.maximum(np.arange(len(values))[:, None] - ages, 0)
        return values[rows].reshape(len(values), -1)


class TransformLog(Mapping[str, np.ndarray]):
    """What a transform is given. An array's name, or a list of names, gives a column each."""

    def __init__(self, channels: Mapping[str, Column]) -> None:
        self._channels = channels
        self.reads: dict[str, None] = {}

    def __getitem__(self, key: Any) -> np.ndarray:
        if not isinstance(key, str):
            return np.column_stack([self[name] for name in key])
        names = elements(key, self._channels)
        if not names:
            raise missing([key], "The log given to the transform", self._channels)
        if names != [key]:
            return self[names]
        if key != "time":
            self.reads[key] = None
        return self._channels[bind_names([key], self._channels)[key]].copy()

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and bool(elements(key, self._channels))

    def __iter__(self) -> Iterator[str]:
        return iter(self._channels)

    def __len__(self) -> int:
        return len(self._channels)


def function_in_file(reference: str) -> Callable[..., Any]:
    """`reference` is path/to/file.py:name."""
    path, _, name = reference.rpartition(":")
    functions = _run_file(path, Path(path).stat().st_mtime_ns)
    if name not in functions:
        public = (key for key, value in functions.items() if callable(value))
        raise CrossgapError(f"{path} has no function {name!r}. It has {nearest(name, public)}.")
    return functions[name]


@functools.lru_cache(maxsize=16)
def _run_file(path: str, version: int) -> dict[str, Any]:
    return runpy.run_path(path)
