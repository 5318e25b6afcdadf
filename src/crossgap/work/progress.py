"""Progress bars on stderr. They stay off in the Python API unless `shown` turns them on."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_shown = ContextVar("shown", default=False)


@contextmanager
def shown(on: bool = True) -> Iterator[None]:
    token = _shown.set(on)
    try:
        yield
    finally:
        _shown.reset(token)


def track(items: Collection[T], label: str) -> Iterator[T]:
    """Yield the items under a bar. Loops nested in it draw none of their own."""
    if not _shown.get():
        yield from items
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description:<28}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    bar = progress.Progress(*columns, console=Console(file=sys.stderr), redirect_stdout=False)
    with bar, shown(False):
        yield from bar.track(items, description=label)
