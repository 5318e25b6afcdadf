"""HDF5 files. Numbered groups with the same contents, such as `demo_0`, are episodes."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

import h5py

from crossgap.logs import limits
from crossgap.logs.arrays import Lazy, Stored, from_arrays
from crossgap.logs.names import natural
from crossgap.logs.recording import Recording, Request

_EPISODE = re.compile(
    r"((?:.*?/)??(?:(?:demo|episode|ep|traj\w*?|trial|run|rollout)[_ -]?)?\d+)/(.+)", re.I
)


def read(path: Path, request: Request) -> list[Recording]:
    with open_file(path) as file:
        parts: dict[str, dict[str, Stored]] = {}
        for name, dataset in datasets(file):
            match = _EPISODE.fullmatch(name)
            part, inner = match.groups() if match else ("", name)
            parts.setdefault(part, {}).update(_members(inner.replace("/", "."), dataset))
        shared = {key: file.attrs[key] for key in ("dt", "fps", "fs") if key in file.attrs}
        shared = {key: value for key, value in shared.items() if hasattr(value, "shape")}
        if len(parts) > 1:  # beside episodes, only a period can belong to all of them
            shared |= {key: one for key, one in parts.pop("", {}).items() if not one.shape}
        return [
            recording
            for part in sorted(parts, key=natural)
            for recording in from_arrays(shared | parts[part], request, part)
        ]


def open_file(path: Path) -> h5py.File:
    return h5py.File(path, "r", locking=False)


def datasets(file: h5py.File) -> list[tuple[str, h5py.Dataset]]:
    """HDF5's own walk sees each object once, and follows no link out of the file."""
    found = []

    def visit(name: str, node: h5py.Group | h5py.Dataset) -> None:
        limits.refuse_past(limits.NESTING, name.count("/"), "levels of nesting")
        if isinstance(node, h5py.Dataset) and node.shape is not None:
            found.append((name, node))

    file.visititems(visit)
    return found


def _members(name: str, dataset: h5py.Dataset) -> Iterator[tuple[str, Stored]]:
    if dataset.dtype.names is None:
        if dataset.dtype.kind in "biuf":
            yield name, dataset
        return
    for key in dataset.dtype.names:
        shape = dataset.shape + dataset.dtype[key].shape
        yield f"{name}.{key}", Lazy(shape, functools.partial(dataset.__getitem__, key))
