"""Parse a text file a few megabytes at a time. Given the whole, Polars keeps it all in memory."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import polars as pl

BLOCK_BYTES = 16 * 2**20
_WORKERS = min(4, os.cpu_count() or 1)


def parse_blocks(
    path: Path, first_line: int, parse: Callable[[bytes, int], pl.LazyFrame], peek: bool = False
) -> pl.DataFrame:
    """`parse` gets a block of whole rows, and the number of lines to skip at its start."""
    frames: list[pl.DataFrame] = []
    pending: deque[Future[pl.DataFrame]] = deque()
    with path.open("rb") as file, ThreadPoolExecutor(_WORKERS) as pool:
        for index, block in enumerate(_blocks(file)):
            pending.append(pool.submit(parse(block, 0 if index else first_line).collect))
            if peek:
                break
            if len(pending) > _WORKERS:
                frames.append(pending.popleft().result())
        return pl.concat([*frames, *(future.result() for future in pending)], rechunk=False)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    size = os.fstat(file.fileno()).st_size
    while (start := file.tell()) < size:
        # Find the line's end first, so that the block is not copied to add it.
        file.seek(start + BLOCK_BYTES)
        length = BLOCK_BYTES + len(file.readline())
        file.seek(start)
        block = file.read(length)
        if b'"' in block and block.count(b'"') % 2:
            block += b"".join(_rest_of_quoted_cell(file))
        yield block


def _rest_of_quoted_cell(file: BinaryIO) -> Iterator[bytes]:
    for line in file:
        yield line
        if line.count(b'"') % 2:
            return
