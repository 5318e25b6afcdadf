"""From the rows of a table to samples with one value per trial."""

import polars as pl

from crossgap.errors import CrossgapError
from crossgap.jobs.compare_columns import Roles, is_trial
from crossgap.logs.cells import labels, numbers
from crossgap.logs.names import fold, quoted
from crossgap.stats.comparison import Measured

_MOST_GROUPS = 30
_MOST_SPLITS = 100


def samples(table: pl.DataFrame, roles: Roles) -> tuple[list[Measured], list[str]]:
    """Each metric in each split, and sentences on what was left out, merged or pooled."""
    notes = []
    remedy = "Mend or empty that cell, or name other columns with --metrics."
    table = table.with_columns(numbers(table[name], remedy) for name in roles.metrics)
    for name in (roles.group, *roles.by):
        column, merges = labels(table[name])
        table = table.with_columns(column).filter(column.is_not_null())
        notes += merges
        if column.null_count():
            notes.append(f"Rows with nothing in {name!r} were left out: {column.null_count()}.")
        if table.is_empty():
            raise CrossgapError(f"The column {name!r} is empty. Fill it, or set --group and --by.")
    order = _groups(table[roles.group])
    trials = _one_row_per_trial(table, roles)
    if len(trials) < len(table):
        notes.append(f"Rows of the same trial were averaged: {len(table)} rows gave {len(trials)}.")
    parts = trials.partition_by(roles.by) if roles.by else [trials]
    if len(parts) > _MOST_SPLITS:
        raise CrossgapError(
            f"{quoted(roles.by)} splits the table into {len(parts)} parts, and the limit is "
            f"{_MOST_SPLITS}. Give --by fewer columns, or none."
        )
    measured = []
    for part in parts:
        split = {name: part[name][0] for name in roles.by}
        rows = part.partition_by(roles.group, as_dict=True)
        for metric in roles.metrics:
            groups = {name: rows[name,][metric].to_numpy() for name in order if (name,) in rows}
            measured.append(Measured(split, metric, groups))
    return measured, notes + _pooling(parts, roles)


def _groups(column: pl.Series) -> list[str]:
    order = column.unique(maintain_order=True).to_list()
    if len(order) == 1:
        raise CrossgapError(
            f"{column.name!r} holds only one group, {order[0]!r}. Add another's trials, or name "
            "another column with --group."
        )
    if len(order) > _MOST_GROUPS:
        raise CrossgapError(
            f"{column.name!r} holds {len(order)} groups, and the limit is {_MOST_GROUPS}. Keep "
            "fewer, or name another column with --group."
        )
    return order


def _one_row_per_trial(table: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """Several measurements of one trial are not independent, and would inflate the evidence."""
    numbered = [name for name in roles.identifiers if is_trial(name)]
    if not numbered:
        return table
    keys = [roles.group, *roles.by, *roles.identifiers, *roles.others]
    # A row with no trial number is a trial of its own.
    own = pl.when(pl.col(numbered[0]).is_null()).then(pl.int_range(pl.len())).alias("\0row")
    grouped = table.group_by(pl.selectors.by_name(keys), own, maintain_order=True)
    return grouped.agg(pl.selectors.by_name(roles.metrics).mean())


def _pooling(parts: list[pl.DataFrame], roles: Roles) -> list[str]:
    """What the tests cannot see: other factors, and trials that share a seed."""
    notes = []
    for name in roles.others:
        mixed = [part for part in parts if 1 < part[name].drop_nulls().n_unique() <= len(part) / 2]
        if mixed:
            notes.append(f"Trials are pooled over {name!r}. Add it to --by to keep them apart.")
        if any(_is_uneven(part, roles.group, name) for part in mixed):
            notes.append(
                f"The groups have different mixes of {name!r}, so a difference may be due to that."
            )
    for name in (name for name in roles.identifiers if fold(name) == "seed"):
        seeded = (part[[roles.group, name]].drop_nulls() for part in parts)
        if any(part.is_duplicated().any() for part in seeded):
            notes.append(
                "Trials that share a seed count as independent. If the seed is that of training, "
                "the result holds for these policies, and not for training them again."
            )
    return notes


def _is_uneven(part: pl.DataFrame, group: str, factor: str) -> bool:
    """Whether some level's share of the trials differs between groups by over a tenth."""
    mixes = [
        dict(rows[factor].alias("level").value_counts(normalize=True).rows())
        for rows in part.partition_by(group)
    ]
    shares = ([mix.get(level, 0.0) for mix in mixes] for level in part[factor].unique())
    return any(max(share) - min(share) > 0.1 for share in shares)
