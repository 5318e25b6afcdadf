"""The mapping's tables in job.toml, checked on the way in and written back out."""

import dataclasses
import math
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any, get_args

from crossgap.channels import Role
from crossgap.errors import CrossgapError, nearest
from crossgap.logs.gravity import Gravity
from crossgap.logs.terms import Term

_TERM_KEYS = (
    *("name", "field", "fields", "transform", "role", "size", "tare", "gravity"),
    *("offset", "scale", "clip", "history", "newest_first"),
)
_MOST_HISTORY = 1000


def read_toml(path: Path, flag: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise CrossgapError(f"Cannot read {flag} {path}: {error.strerror}.") from error
    except ValueError as error:
        raise CrossgapError(f"{path} is not TOML in UTF-8: {error}.") from error


class Table:
    """A table of a TOML file that says where it is when one of its values is wrong."""

    def __init__(
        self, values: Any, where: str, keys: Collection[str], file: str = "job.toml"
    ) -> None:
        self.values, self.where, self.file = values, where, file
        if not isinstance(values, dict):
            raise CrossgapError(f"In {file}, {where} must be a table, not {values!r}.")
        for key in values.keys() - set(keys):
            raise CrossgapError(
                f"In {file}, {where} has the unknown key {key!r}. "
                f"The nearest valid keys are {nearest(key, keys, 3)}."
            )

    def require(self, holds: object, key: str, what: str) -> None:
        if not holds:
            found = f", not {self.values[key]!r}" if key in self.values else ""
            raise CrossgapError(f"In {self.file}, `{key}` of {self.where} must be {what}{found}.")

    def text(self, key: str, choices: Collection[str] = ()) -> Any:
        value = self.values.get(key)
        allowed = isinstance(value, str) and value and (not choices or value in choices)
        self.require(value is None or allowed, key, " or ".join(map(repr, choices)) or "a name")
        return value

    def names(self, key: str) -> tuple[str, ...]:
        names = self._list(key)
        self.require(all(isinstance(name, str) for name in names), key, "a list of quoted names")
        return tuple(names)

    def numbers(self, key: str) -> tuple[float, ...]:
        numbers = self._list(key)
        valid = all(isinstance(one, int | float) and not math.isnan(one) for one in numbers)
        self.require(valid, key, "a number or a list of numbers")
        return tuple(map(float, numbers))

    def vector(self, key: str, length: int, what: str) -> tuple[float, ...]:
        """Finite numbers, or none if the key is absent."""
        numbers = self.numbers(key)
        valid = len(numbers) == length and all(map(math.isfinite, numbers))
        self.require(valid or key not in self.values, key, what)
        return numbers

    def count(self, key: str, most: int) -> int | None:
        value = self.values.get(key)
        valid = value is None or (type(value) is int and 1 <= value <= most)
        self.require(valid, key, f"a whole number from 1 to {most}")
        return value

    def _list(self, key: str) -> list[Any]:
        value = self.values.get(key, [])
        return list(value) if isinstance(value, list | tuple) else [value]


def read_term(values: Any, kind: str, base: Path) -> Term:
    name = values.get("name") if isinstance(values, dict) else None
    table = Table(values, f"the {kind} term {name!r}" if name else f"an {kind} term", _TERM_KEYS)
    table.require(table.text("name"), "name", "given")
    role = table.text("role", get_args(Role))
    fields = table.names("fields") or ((values["field"],) if table.text("field") else ())
    if sum(key in values for key in ("field", "fields", "transform")) > 1:
        table.require(False, "fields", "the only one of `field`, `fields` and `transform`")
    rebuilt = role == "previous_action" and kind != "act"
    table.require(fields or "transform" in values or rebuilt, "fields", "given, or a `transform`")
    clip, tare = table.numbers("clip"), table.numbers("tare")
    clip = (-clip[0], clip[0]) if len(clip) == 1 else clip
    table.require(not clip or (len(clip) == 2 and clip[0] < clip[1]), "clip", "[low, high]")
    table.require(len(tare) < 2 and min(tare, default=0) >= 0, "tare", "true, or a time in seconds")
    history = table.count("history", _MOST_HISTORY if kind == "obs" else 1) or 1
    newest_first = values.get("newest_first", False)
    table.require(isinstance(newest_first, bool), "newest_first", "true or false")
    return Term(
        name=values["name"],
        fields=fields,
        single="field" in values,
        transform=_transform(table, base),
        role=role,
        tare=None
        if values.get("tare", False) is False
        else 0.0
        if values["tare"] is True
        else tare[0],
        gravity=_gravity(values["gravity"], table.where) if "gravity" in values else None,
        offset=table.numbers("offset"),
        scale=table.numbers("scale"),
        clip=clip,
        history=history,
        newest_first=newest_first,
        size=None if fields else table.count("size", 10_000),
    )


def write_term(term: Term) -> dict[str, Any]:
    blank = Term("")
    values: dict[str, Any] = {}
    for key in (field.name for field in dataclasses.fields(term) if field.name in _TERM_KEYS):
        if (value := getattr(term, key)) != getattr(blank, key):
            values[key] = list(value) if isinstance(value, tuple) else value
    if term.single and len(term.fields) == 1:
        values["field"] = values.pop("fields")[0]
    if term.gravity:
        values["gravity"] = {"mass": term.gravity.mass, "orientation": list(term.gravity.fields)}
    return values


def _transform(table: Table, base: Path) -> str | None:
    if (reference := table.text("transform")) is None:
        return None
    file, _, function = reference.rpartition(":")
    table.require(file and function.isidentifier(), "transform", 'like "terms.py:gravity"')
    path = (base / Path(file).expanduser()).resolve()
    table.require(path.is_file(), "transform", f"in a file that exists (there is no {path})")
    return f"{path}:{function}"


def _gravity(values: Any, term: str) -> Gravity:
    table = Table(values, f"`gravity` in {term}", ("mass", "orientation"))
    mass, fields = table.numbers("mass"), table.names("orientation")
    table.require(len(mass) == 1 and mass[0] >= 0, "mass", "the tool's mass in kg")
    table.require(
        len(fields) in (3, 4),
        "orientation",
        "four fields (x, y, z, w) or a rotation vector's three",
    )
    return Gravity(mass[0], fields)
