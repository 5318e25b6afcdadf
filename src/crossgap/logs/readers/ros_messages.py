"""ROS messages become columns. Only the fields that were asked for are touched."""

import operator
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

from crossgap.logs import limits
from crossgap.logs.recording import Column, Request

_NAME_FIELDS = ("name", "names", "joint_names")
_JOINT_STATE = "sensor_msgs/msg/JointState"
_TEXT = ("string", "wstring")


@dataclass
class _Block:
    """Channels that arrive together, and the rows in which they did."""

    names: list[str]
    rows: array = field(default_factory=lambda: array("q"))
    values: array = field(default_factory=lambda: array("d"))


@dataclass
class _List:
    """An array or a sequence in a message."""

    path: str
    get: Callable[[Any], Any]
    get_names: Callable[[Any], Sequence[str]] | None
    item_type: str | None  # None for numbers
    names_only: bool
    blocks: dict[Any, tuple[_Block, np.ndarray]] = field(default_factory=dict)
    items: dict[str, "Flattener"] = field(default_factory=dict)


class Flattener:
    """Collects the numbers of one message type under `prefix`.

    Items of a list go by the names beside it, as in JointState, or by their frame, as in /tf, and
    only failing those by position.
    """

    def __init__(self, prefix: str, msgtype: str, types: Typestore, request: Request) -> None:
        self._prefix, self._types, self._request = prefix, types, request
        self._lists: list[_List] = []
        scalars = list(self._plan("", msgtype))
        self._scalars = _Block([f"{prefix}.{path}" for path in scalars])
        self._get = operator.attrgetter(*scalars) if scalars else None
        self._keep = (
            self._scalars.values.extend if len(scalars) > 1 else self._scalars.values.append
        )

    def __bool__(self) -> bool:
        return bool(self._get or self._lists)

    def _plan(self, path: str, msgtype: str) -> Iterator[str]:
        """Yield the paths of the wanted scalars, and note the wanted lists."""
        limits.refuse_past(limits.NESTING, (self._prefix + path).count("."), "levels of nesting")
        fields: list[Any] = self._types.get_msgdef(msgtype).fields
        listed = (Nodetype.ARRAY, Nodetype.SEQUENCE)
        texts = [name for name, (kind, of) in fields if kind in listed and of[0][1][0] in _TEXT]
        names = next((path + name for name in _NAME_FIELDS if name in texts), None)
        for name, (kind, of) in fields:
            if name in texts or not self._request.wants(f"{self._prefix}.{path}{name}"):
                continue
            if kind == Nodetype.NAME:
                yield from self._plan(f"{path}{name}.", of)
            elif kind in listed:
                self._lists.append(
                    _List(
                        f"{self._prefix}.{path}{name}",
                        operator.attrgetter(path + name),
                        operator.attrgetter(names) if names else None,
                        of[0][1] if of[0][0] == Nodetype.NAME else None,
                        names_only=msgtype == _JOINT_STATE,
                    )
                )
            elif of[0] not in _TEXT and name != "structure_needs_at_least_one_member":
                yield path + name

    def add(self, message: Any, row: int, outer_names: Sequence[str] = ()) -> None:
        if self._get:
            self._keep(self._get(message))
            self._scalars.rows.append(row)
        for one in self._lists:
            values = one.get(message)
            names = one.get_names(message) if one.get_names else outer_names
            named = len(names) == len(values)
            if len(values) > limits.ARRAY_WIDTH or (one.names_only and not named):
                continue
            if one.item_type:
                self._add_items(one, values, row, names)
                continue
            key = tuple(names) if named else len(values)
            block, picked = one.blocks.get(key) or self._new_block(one, key)
            block.rows.append(row)
            block.values.extend(values[picked].tolist())

    def _new_block(self, one: _List, key: tuple[str, ...] | int) -> tuple[_Block, np.ndarray]:
        names = [f"{one.path}.{label}" for label in (range(key) if isinstance(key, int) else key)]
        picked = np.flatnonzero([self._request.wants(name) for name in names])
        one.blocks[key] = _Block([names[index] for index in picked]), picked
        return one.blocks[key]

    def _add_items(self, one: _List, items: Sequence[Any], row: int, names: Sequence[str]) -> None:
        # A trajectory's joint names are for the arrays in its points, not for the points.
        named = len(names) == len(items) and not one.path.endswith(".points")
        for index, item in enumerate(items):
            label = names[index] if named else getattr(item, "child_frame_id", "") or str(index)
            if label not in one.items:
                limits.refuse_past(limits.CHANNELS, len(one.items), f"items in {one.path}")
                prefix = f"{one.path}.{label}"
                one.items[label] = Flattener(prefix, str(one.item_type), self._types, self._request)
            one.items[label].add(item, row, names)

    def _blocks(self) -> Iterator[_Block]:
        yield self._scalars
        for one in self._lists:
            yield from (block for block, _ in one.blocks.values())
            for item in one.items.values():
                yield from item._blocks()

    def columns(self, rows: int) -> tuple[dict[str, Column], frozenset[str]]:
        """The channels, and those among them that some messages lack."""
        blocks = [block for block in self._blocks() if block.names and block.rows]
        count = len({name for block in blocks for name in block.names})
        limits.refuse_past(limits.CHANNELS, count, f"channels in {self._prefix}")
        limits.refuse_past(limits.VALUES, count * rows, f"numbers in {self._prefix}")
        channels: dict[str, Column] = {}
        sparse: set[str] = set()
        for block in blocks:
            table = np.frombuffer(block.values).reshape(-1, len(block.names))
            for name, values in zip(block.names, table.T, strict=True):
                if name not in channels:
                    channels[name] = np.full(rows, np.nan)
                channels[name][np.frombuffer(block.rows, np.int64)] = values
            sparse.update(block.names if len(block.rows) != rows else ())
        return channels, frozenset(sparse)
