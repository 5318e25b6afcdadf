"""NumPy's .npz and .npy files. Arrays of Python objects are pickles, and are never opened."""

import dataclasses
import functools
import math
from pathlib import Path

from numpy.lib import format as npy
from numpy.lib.npyio import NpzFile

from crossgap.errors import CrossgapError
from crossgap.logs import limits
from crossgap.logs.arrays import Lazy, Stored, from_arrays, from_bare_array, members
from crossgap.logs.recording import Recording, Request


def read(path: Path, request: Request) -> list[Recording]:
    if path.suffix.lower() == ".npy":
        array = npy.open_memmap(path, "r")
        named = array.dtype.names
        return (
            from_arrays(members("", array), request) if named else [from_bare_array(array, request)]
        )
    arrays: dict[str, Stored] = {}
    pickled = []
    with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
        assert archive.zip
        for key in archive.files:
            with archive.zip.open(f"{key}.npy") as member:
                old = npy.read_magic(member) == (1, 0)
                header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                shape, _, dtype = header(member)
            if dtype.hasobject:
                pickled.append(key)
            elif dtype.names:
                limits.refuse_past(limits.VALUES, math.prod(shape), f"records in {key!r}")
                arrays |= members(key, archive[key])
            else:
                arrays[key] = Lazy(shape, functools.partial(archive.__getitem__, key))
        notes = tuple(f"The array {key!r} is a pickle, which is never opened" for key in pickled)
        if notes and (not arrays or (request.channels and any(map(request.wants, pickled)))):
            raise CrossgapError(f"{notes[0]}. Save it as an array of numbers.")
        recordings = from_arrays(arrays, request)
    return [dataclasses.replace(one, notes=one.notes + notes) for one in recordings]
