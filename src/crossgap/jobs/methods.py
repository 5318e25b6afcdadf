"""The table of adaptation methods, by name and preset."""

import functools

from crossgap.errors import CrossgapError
from crossgap.learn.problem import Method
from crossgap.translate import style
from crossgap.translate.teaching import by_translation

METHODS: dict[str, dict[str, Method]] = {
    "style": {
        name: functools.partial(by_translation, translator=one)
        for name, one in style.PRESETS.items()
    },
}


def find_method(method: str, preset: str) -> Method:
    if method not in METHODS:
        raise CrossgapError(f"There is no method {method!r}. Choose from: {', '.join(METHODS)}.")
    if preset not in METHODS[method]:
        raise CrossgapError(
            f"{method} has no preset {preset!r}. Choose from: {', '.join(METHODS[method])}."
        )
    return METHODS[method][preset]
