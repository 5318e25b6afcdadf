"""MATLAB files. The cells of a cell array, and the items of a struct array, are episodes."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from crossgap.logs import limits
from crossgap.logs.arrays import Lazy, Stored, from_arrays
from crossgap.logs.recording import Recording, Request

Cell = tuple[int, int] | None  # how many cells there are, and which one this is
_HDF5_VERSION = 2


def read(path: Path, request: Request) -> list[Recording]:
    if scipy.io.matlab.matfile_version(path)[0] != _HDF5_VERSION:
        variables = scipy.io.loadmat(path, simplify_cells=True, appendmat=False)
        return _recordings({k: v for k, v in variables.items() if k[:2] != "__"}, request)
    from crossgap.logs.readers import hdf5

    with hdf5.open_file(path) as file:
        variables = {
            name.replace("/", "."): _from_hdf5(dataset, 0)
            for name, dataset in hdf5.datasets(file)
            if not name.startswith("#")
        }
        return _recordings(variables, request)


def _from_hdf5(node: Any, depth: int) -> Any:
    """Version 7.3 stores arrays transposed, and cells as references."""
    limits.refuse_past(limits.NESTING, depth, "levels of nesting")
    if hasattr(node, "keys"):
        return {key: _from_hdf5(node[key], depth + 1) for key in node}
    if node.dtype == object:
        return [_from_hdf5(node.file[reference], depth + 1) for reference in node[...].ravel()]
    if node.attrs.get("MATLAB_class") == b"char" or "MATLAB_empty" in node.attrs:
        return None
    shape = tuple(size for size in node.shape[::-1] if size > 1)
    return Lazy(shape, functools.partial(lambda dataset: np.squeeze(dataset[...].T), node))


def _recordings(variables: dict[str, Any], request: Request) -> list[Recording]:
    parts: dict[Cell, dict[str, Stored]] = {}
    for cell, name, array in _arrays(None, "", variables, 0):
        parts.setdefault(cell, {})[name] = array
    scalars = {name: one for name, one in parts.get(None, {}).items() if not one.shape}
    return [
        recording
        for cell, arrays in parts.items()
        if any(one.shape for one in arrays.values())
        for recording in from_arrays(
            scalars | arrays, request, f"{cell[1]} of {cell[0]}" if cell else "", either_way=True
        )
    ]


def _arrays(cell: Cell, name: str, value: Any, depth: int) -> Iterator[tuple[Cell, str, Stored]]:
    limits.refuse_past(limits.NESTING, depth, "levels of nesting")
    if hasattr(value, "_fieldnames"):
        value = {key: getattr(value, key) for key in value._fieldnames}
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _arrays(cell, f"{name}.{key}".lstrip("."), member, depth + 1)
    elif isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
        items = value if isinstance(value, list) else value.ravel()
        # Simulink keeps the signals of one run in a struct array.
        as_episodes = cell is None and not name.endswith("signals")
        for index, item in enumerate(items):
            place = ((len(items), index + 1), name) if as_episodes else (cell, f"{name}.{index}")
            yield from _arrays(*place, item, depth + 1)
    elif isinstance(value, Lazy):
        yield cell, name, value
    elif isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "biuf":
        yield cell, name, np.asarray(value)
