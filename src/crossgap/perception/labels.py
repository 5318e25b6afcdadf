"""Tables that users write: the labels of photos, and known points."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np
import polars as pl
from jaxtyping import Bool, Float

from crossgap.errors import CrossgapError, nearest
from crossgap.logs import cells
from crossgap.runtime.csv_text import from_text

_FILE = ("file", "filename", "image", "photo", "path", "name")
_SEEN = ("full", "fully", "visible", "yes", "true", "1")
_PARTLY = ("partly", "partial", "clipped", "occluded")
_ABSENT = ("absent", "hidden", "empty", "none", "no", "false", "0")


def column_of(table: pl.DataFrame, *names: str) -> pl.Series | None:
    """The first that the table has, whatever its case and punctuation."""

    def plain(name: str) -> str:
        return re.sub(r"[\W_]+", "", from_text(name).casefold())

    for name in names:
        if len(found := [one for one in table if plain(one.name) == plain(name)]) > 1:
            raise CrossgapError(
                f"Both {found[0].name!r} and {found[1].name!r} could be {name}. Keep one."
            )
        if found:
            return found[0]
    return None


def numbers_of(table: pl.DataFrame, *names: str) -> Float[np.ndarray, " rows"]:
    """NaN where a cell is empty."""
    if (column := column_of(table, *names)) is None:
        raise CrossgapError(
            f"It has no column {names[0]!r}. It has {nearest(names[0], table.columns, 8)}."
        )
    return cells.numbers(column).to_numpy().astype(float)


def read_labels(
    table: pl.DataFrame, targets: Sequence[str], photos: Sequence[str]
) -> tuple[list[str], Float[np.ndarray, "rows targets"], Bool[np.ndarray, " rows"]]:
    """Each row's photo, its targets or NaN for an absent object, and whether it shows in part."""
    files = column_of(table, *_FILE)
    if files is None or files.has_nulls():
        raise CrossgapError("It needs a column `file`, with a photo's name in every row.")
    names = _matched(files.to_list(), photos)
    values = np.column_stack([numbers_of(table, name) for name in targets])
    stated = column_of(table, "visible")
    words = (
        [""] * len(names) if stated is None else stated.fill_null("").str.to_lowercase().to_list()
    )
    for name, word, blank in zip(names, words, np.isnan(values), strict=True):
        if word not in ("", *_SEEN, *_PARTLY, *_ABSENT):
            raise CrossgapError(f"For {name!r}, `visible` is {word!r}. Use full, partly or absent.")
        if word not in _ABSENT and blank.any() and (word or not blank.all()):
            raise CrossgapError(
                f"The row of {name!r} lacks a value. Fill it in, or mark it as absent."
            )
    values[np.isin(words, _ABSENT)] = np.nan
    return names, values, np.isin(words, _PARTLY)


def _matched(written: Sequence[str], photos: Sequence[str]) -> list[str]:
    """A name may differ in case, have folders in front, or lack its suffix."""

    def spellings(name: str) -> list[str]:
        path = PurePosixPath(" ".join(name.replace("\\", "/").split()).casefold())
        return [name, *("/".join(path.parts[start:]) for start in range(len(path.parts)))]

    known: dict[str, set[str]] = defaultdict(set)
    for photo in photos:
        for spelling in (*spellings(photo), PurePosixPath(photo).stem.casefold()):
            known[spelling].add(photo)
    matched: dict[str, None] = {}
    for name in map(from_text, written):
        found = {name} & known[name] or next(filter(None, map(known.get, spellings(name))), set())
        if len(found) != 1:
            cause = f"could be any of {sorted(found)[:3]}" if found else "is not among the photos"
            raise CrossgapError(f"{name!r} {cause}. Mend that row, or --images.")
        if (photo := min(found)) in matched:
            raise CrossgapError(f"{name!r} has two rows. Keep one.")
        matched[photo] = None
    return list(matched)
