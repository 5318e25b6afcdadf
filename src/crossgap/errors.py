"""Mistakes that a user can mend."""

import difflib
from collections.abc import Iterable


class CrossgapError(Exception):
    """Names a cause and its remedy. The CLI prints it alone and exits with 2."""


def nearest(name: str, known: Iterable[str], count: int = 5) -> str:
    """The known names most like `name`, quoted for a message."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = difflib.get_close_matches(name.casefold(), by_folded, n=count, cutoff=0.0)
    return ", ".join(repr(by_folded[match]) for match in matches)
