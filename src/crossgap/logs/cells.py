"""A small table, from a file or a data frame, and its cells as labels or numbers."""

import os
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from crossgap.errors import CrossgapError
from crossgap.logs import nested
from crossgap.logs.in_memory import from_pandas
from crossgap.logs.readers import BY_SUFFIX, parquet, text
from crossgap.logs.readers.text_layout import MISSING
from crossgap.logs.recording import Request
from crossgap.logs.sources import blaming
from crossgap.runtime.csv_text import from_text

# A pandas frame is welcome too, but pandas is not a dependency.
TableSource: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Mapping[str, Any]

_LARGEST = 1e100  # sums of squares stay finite


def read_table(source: TableSource) -> pl.DataFrame:
    """Every cell as text or null, so that a file and a frame are treated alike."""
    on_disk = isinstance(source, str | os.PathLike)
    with blaming(str(source) if on_disk else "The table"):
        frame = _from_file(source) if isinstance(source, str | os.PathLike) else _from_frame(source)
        columns = [_as_text(column) for column in frame if not column.dtype.is_nested()]
        if not any(column.count() for column in columns):
            raise CrossgapError("It holds no rows. Give it a header, then its rows.")
        return pl.DataFrame(columns).filter(pl.any_horizontal(pl.all().is_not_null()))


def is_numeric(column: pl.Series) -> bool:
    """Whether most of what is written in a column is numbers."""
    written = _written(column)
    return 0 < written.count() <= 2 * nested.numbers(written).count()


def unread_numbers(column: pl.Series) -> list[str]:
    """A note on a column of text that may have been meant as numbers, such as "12 s" or "(3.5)"."""
    unread = _written(column).filter(nested.numbers(column).is_null()).drop_nulls()
    if not unread.str.contains(r"^\W{0,2}\d[\d.,' ]*\D{0,8}$").any():
        return []
    return [
        f"{column.name!r} was not tested, as it holds text such as {unread[0][:40]!r}. To test "
        "it, save it as plain numbers, with no units or grouping."
    ]


def numbers(column: pl.Series, remedy: str = "Mend that cell.") -> pl.Series:
    """Null where there is no value. Text is refused: dropping "failed" would flatter its group."""
    written = _written(column)
    values = nested.numbers(written)
    unusable = written.is_not_null() & (values.is_null() | (values.abs() > _LARGEST))
    if unusable.any():
        row = unusable.arg_true()[0]
        raise CrossgapError(
            f"The column {column.name!r} holds {written[row][:40]!r} in row {row + 1} of the "
            f"table, which is not a finite number. {remedy}"
        )
    return values


def labels(column: pl.Series) -> tuple[pl.Series, list[str]]:
    """One spelling for labels that differ in case, Unicode form or a full stop, with notes."""
    spellings: dict[str, list[str]] = {}
    for label in column.drop_nulls().unique(maintain_order=True):
        if "\ufffd" in label:
            raise CrossgapError(
                f"The label {label!r} in {column.name!r} is not UTF-8. Save the table as CSV in "
                "UTF-8."
            )
        plain = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
        spellings.setdefault(plain, []).append(label)
    merged = {other: first for first, *others in spellings.values() for other in others}
    notes = [f"In {column.name!r}, {one!r} was read as {merged[one]!r}." for one in merged]
    shown = {one: _printable(from_text(all_[0])) for all_ in spellings.values() for one in all_}
    return column.replace(shown), notes


def _from_file(source: str | os.PathLike[str]) -> pl.DataFrame:
    path = Path(source).expanduser()
    if not path.is_file():
        raise CrossgapError("There is no such file. Give the path of one table, such as a CSV.")
    kind = BY_SUFFIX.get(path.suffix.lower()) if path.suffix else "text"
    if kind not in ("text", "parquet"):
        raise CrossgapError("It must be delimited text or Parquet. Save it as CSV.")
    return text.read_cells(path) if kind == "text" else parquet.read_frame(path, Request())


def _from_frame(source: Any) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    if hasattr(source, "reset_index"):
        return from_pandas(source, Request())
    if isinstance(source, Mapping):
        return pl.DataFrame(dict(source), strict=False)
    raise CrossgapError(
        f"The type {type(source).__name__} is not a table. Pass a path, a data frame or a "
        "dictionary of columns."
    )


def _as_text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Duration):
        column = column.dt.total_nanoseconds() / 1e9
    if column.dtype.is_float():  # pandas hands over whole-number labels as floats
        cells = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    else:
        cells = column.cast(pl.String).str.replace_all(r"\s+", " ").str.strip_chars()
    return cells.replace("", None).alias(_printable(" ".join(column.name.split())))


def _written(column: pl.Series) -> pl.Series:
    blank = column.str.to_lowercase().is_in(["nan", "-nan", *map(str.lower, MISSING)])
    return column.set(blank.fill_null(False), None)


def _printable(name: str) -> str:
    """A name from a table must not be able to steer the terminal."""
    return name if name.isprintable() else repr(name)[1:-1]
