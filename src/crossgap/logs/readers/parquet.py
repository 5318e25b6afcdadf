"""Parquet files."""

from pathlib import Path

import polars as pl

from crossgap.logs import limits
from crossgap.logs.recording import PEEK_ROWS, Recording, Request
from crossgap.logs.tables import from_table, needed_columns


def read(path: Path, request: Request) -> list[Recording]:
    return from_table(read_frame(path, request), request)


def read_frame(path: Path, request: Request) -> pl.DataFrame:
    table = pl.scan_parquet(path, glob=False, n_rows=PEEK_ROWS if request.peek else None)
    names = needed_columns(table.collect_schema().names(), request)
    rows = table.select(pl.len()).collect().item()
    limits.refuse_past(limits.VALUES, rows * len(names), "numbers to read")
    return table.select(pl.selectors.by_name(names)).collect()
