"""Columns that hold lists or records become one channel per number."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from crossgap.logs import limits
from crossgap.logs.recording import Column

# JointState in a table: `name` and `position` hold lists, or rostopic numbers them (`name0`).
_JOINT_FIELD = re.compile(r"(.*?)(name|position|velocity|effort)([._/]?\d+|\[\d+\])?", re.I)
_TRUTH = {"true": "1", "false": "0"}


def joint_names_column(column: str, columns: Collection[str]) -> str | None:
    """The column that says which joint a column of JointState values belongs to."""
    match = _JOINT_FIELD.fullmatch(column)
    if match is None or match[2].lower() == "name" or not (match[1] or match[3]):
        return "name" if match and column != "name" and "name" in columns else None
    spellings = (f"{match[1]}{name}{match[3] or ''}" for name in ("name", "Name", "NAME"))
    return next((name for name in spellings if name in columns), None)


def array_name(column: str) -> str:
    """`field.position` for `field.position3`."""
    match = _JOINT_FIELD.fullmatch(column)
    return match[1] + match[2] if match else column


def numbers(text: pl.Series) -> pl.Series:
    """Null where a cell is not a number or a truth value."""
    words = text.str.strip_chars().str.to_lowercase().str.replace("−", "-")
    return words.replace(_TRUTH).cast(pl.Float64, strict=False)


def flatten(frame: pl.DataFrame) -> tuple[dict[str, Column], frozenset[str]]:
    """Every channel of a frame, and those among them that only some rows carry."""
    channels: dict[str, Column] = {}
    sparse: set[str] = set()
    columns = set(frame.columns)
    for column in frame:
        values, label = _lists(column), joint_names_column(column.name, columns)
        joints = _lists(frame[label]) if label else None
        if joints is not None and _are_joints(values, joints):
            for name, rows, found in _by_joint(values, joints):
                channels.setdefault(name, np.full(len(frame), np.nan))[rows] = found
                sparse.add(name)
        else:
            channels.update(_leaves(values, 0))
        limits.refuse_past(limits.CHANNELS, len(channels), "channels")
    return channels, frozenset(sparse)


def _lists(column: pl.Series) -> pl.Series:
    """Lists for text such as `(1.0, 2.0)`, `['hip', 'knee']` or `[1. 2.]`."""
    if column.dtype != pl.String or not column.head(100).str.contains(r"^\s*[\[(]").any():
        return column
    inner = column.str.replace(r"^\s*array\('\w',", "")
    return inner.str.extract_all(r"""[^\s,'"()\[\]]+""")


def _are_joints(values: pl.Series, joints: pl.Series) -> bool:
    if joints.dtype == pl.List(pl.String):
        return values.dtype == pl.List
    return joints.dtype == pl.String and array_name(values.name) != values.name


def _by_joint(values: pl.Series, joints: pl.Series) -> Iterator[tuple[str, np.ndarray, Column]]:
    table = pl.DataFrame({"joint": joints, "value": values}).with_row_index("row")
    if values.dtype == pl.List:
        # JointState leaves an array empty when it has nothing to report.
        filled = pl.col("joint").list.len() == pl.col("value").list.len()
        table = table.filter(filled).explode("joint", "value")
    for (joint,), rows in table.drop_nulls("joint").group_by("joint", maintain_order=True):
        for _, found in _leaves(rows["value"], 0):
            yield f"{array_name(values.name)}.{joint}", rows["row"].to_numpy(), found


def _leaves(column: pl.Series, depth: int) -> Iterator[tuple[str, Column]]:
    limits.refuse_past(limits.NESTING, depth, "levels of nesting")
    if column.dtype == pl.Array:
        column = column.arr.to_list()
    if column.dtype == pl.Struct:
        for member in column.struct.unnest():
            yield from _leaves(member.alias(f"{column.name}.{member.name}"), depth + 1)
    elif column.dtype == pl.List:
        width = int(column.list.len().fill_null(0).to_numpy().max(initial=0))
        for index in range(width if width <= limits.ARRAY_WIDTH else 0):
            element = column.list.get(index, null_on_oob=True)
            yield from _leaves(element.alias(f"{column.name}.{index}"), depth + 1)
    elif column.dtype == pl.String:
        if 2 * (parsed := numbers(column)).count() > column.count():
            yield column.name, parsed.to_numpy()
    elif column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        yield column.name, column.cast(pl.Float64).to_numpy()
