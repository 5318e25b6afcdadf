"""Channel names, as different programs spell them."""

import functools
import re
from collections.abc import Collection, Iterable

from crossgap.errors import CrossgapError


@functools.lru_cache(maxsize=2**16)
def fold(name: str) -> str:
    """One spelling for `/Imu/accel[0]`, `imu.accel.0` and `imu_accel_0`."""
    return re.sub(r"[\s./_\[\]]+", ".", name.casefold()).strip(".")


def natural(name: str) -> list[str | int]:
    """A sort key that puts `run2` before `run10`."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]


def bind_names(wanted: Collection[str], known: Collection[str]) -> dict[str, str]:
    """The known name for each wanted one that has one. An exact match always wins."""
    spellings: dict[str, list[str]] = {}
    for name in known:
        if name not in wanted:
            spellings.setdefault(fold(name), []).append(name)
    bound = {}
    for name in wanted:
        matches = [name] if name in known else spellings.get(fold(name), [])
        if len(matches) > 1:
            raise CrossgapError(
                f"{name!r} could be any of {quoted(matches)}. Spell it as the log does."
            )
        if matches:
            bound[name] = matches[0]
    return bound


def elements(name: str, known: Collection[str]) -> list[str]:
    """`name` if it is a channel, or else its numbered channels `name.0`, `name.1`, ..."""
    if bind_names([name], known):
        return [name]
    folded = {fold(channel) for channel in known}
    found: list[str] = []
    while fold(element := f"{name}.{len(found)}") in folded:
        found.append(element)
    return found


def quoted(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    shown = ", ".join(repr(name) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
