"""Mistakes that a user can mend."""

import difflib
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class CrossgapError(Exception):
    """Names a cause and its remedy. The CLI prints it alone and exits with 2."""


def nearest(name: str, known: Iterable[str], count: int = 5) -> str:
    """The known names most like `name`, quoted for a message."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = difflib.get_close_matches(name.casefold(), by_folded, n=count, cutoff=0.0)
    return ", ".join(repr(by_folded[match]) for match in matches)


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Answer a missing package with the line that installs it.

    This interpreter's pip finds crossgap installed, however it came, and adds only the extra.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        raise CrossgapError(
            f"This needs {error.name}, from the extra `{extra}`. Run: "
            f"{shlex.quote(sys.executable)} -m pip install 'crossgap[{extra}]'"
        ) from error
