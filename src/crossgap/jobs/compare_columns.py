"""What each column of a table of trials is for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from crossgap.errors import CrossgapError, nearest
from crossgap.logs.cells import is_numeric
from crossgap.logs.names import bind_names, fold, quoted

NO_SPLIT = "none"

_GROUPS = ("strategy", "method", "policy", "controller", "algorithm", "group", "treatment")
_SPLITS = ("case", "task")
_COUNTER = r"\.?(id|no|nr|num|number|index|idx|#)?"
_TRIAL = re.compile(f"trial{_COUNTER}")
_IDENTIFIER = re.compile(
    rf"((\w+\.)?seed|trial|run|episode|rep|repeat|repetition|replicate|attempt|batch|day){_COUNTER}"
    r"|(.*\.)?(id|index|idx)|no|nr|#|row|order|date|timestamp|(unnamed:|column)\.\d+|"
)
# The transfer study's table: each amount of logs is an experiment of its own.
_TRANSFER = ("row", ("task", "episodes"), ("return", "falls", "seconds"))


class Roles(NamedTuple):
    group: str
    by: list[str]
    metrics: list[str]
    identifiers: list[str]
    others: list[str]  # text, or empty


def is_trial(name: str) -> bool:
    return bool(_TRIAL.fullmatch(fold(name)))


def assign_roles(
    table: pl.DataFrame, group: str | None, metrics: Sequence[str] | None, by: Sequence[str] | None
) -> Roles:
    """Settle what the user has not named, from the columns' names and contents."""
    names = table.columns
    if is_numeric(pl.Series(names)):
        raise CrossgapError("The table has no header. Add a first row that names its columns.")
    row, splits, scores = _TRANSFER
    is_transfer = group in (None, row) and {row, *splits, *scores} <= set(names)
    if is_transfer:
        group, by, metrics = row, splits if by is None else by, metrics or scores
    if by is not None:
        by = [] if list(map(fold, by)) == [NO_SPLIT] else _named(by, names, "--by")
    metrics = _named(metrics or (), names, "--metrics")
    free = [name for name in names if name not in (*(by or ()), *metrics)]
    group = _group(table, free) if group is None else _named([group], names, "--group")[0]
    if by is None:
        by = [name for name in free if fold(name) in _SPLITS and name != group]
    if twice := {group} & {*by, *metrics} or set(by) & set(metrics):
        raise CrossgapError(
            f"{quoted(sorted(twice))} can be only one of --group, --by and --metrics. Name it once."
        )
    rest = [name for name in names if name not in (group, *by)]
    identifiers = [name for name in rest if _IDENTIFIER.fullmatch(fold(name))]
    # A name such as `jerk_index` only looks like an identifier; --metrics says otherwise.
    identifiers = [name for name in identifiers if name not in metrics or _is_counter(name)]
    if counted := [name for name in metrics if name in identifiers]:
        raise CrossgapError(
            f"{quoted(counted)} identifies trials, and is no metric. Take it out of --metrics."
        )
    rest = [name for name in rest if name not in identifiers]
    numeric = [name for name in rest if name in metrics or is_numeric(table[name])]
    if not numeric:
        raise CrossgapError(
            f"None of the columns {quoted(names)} is a metric. A metric holds plain numbers, with "
            "no units or grouping, and is not an identifier such as seed or trial."
        )
    # The transfer study's text describes outcomes, and is no factor that trials are pooled over.
    others = [] if is_transfer else [name for name in rest if name not in numeric]
    return Roles(group, list(by), metrics or numeric, identifiers, others)


def _is_counter(name: str) -> bool:
    return fold(name) == "seed" or is_trial(name)


def _named(wanted: Sequence[str], names: Sequence[str], flag: str) -> list[str]:
    found: list[str] = []
    for name in wanted:
        if not (bound := bind_names([name], names)):
            raise CrossgapError(
                f"{flag} names {name!r}, but the table has no such column. The nearest are "
                f"{nearest(name, names, 3)}."
            )
        found += bound.values()
    return list(dict.fromkeys(found))


def _group(table: pl.DataFrame, free: Sequence[str]) -> str:
    found = [name for name in free if fold(name) in _GROUPS] or [
        name
        for name in free
        if table[name].count()
        and not (is_numeric(table[name]) or _IDENTIFIER.fullmatch(fold(name)))
        and fold(name) not in _SPLITS
    ]
    if len(found) != 1:
        raise CrossgapError(
            "It is not clear which column names the groups to compare. Give --group one of "
            f"{quoted(found or table.columns, 12)}."
        )
    return found[0]
