"""How job.toml builds the policy's channels from other people's fields."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crossgap.channels import Role
from crossgap.errors import CrossgapError, nearest
from crossgap.logs.names import quoted
from crossgap.logs.recording import Request
from crossgap.logs.settings import Table, read_term, write_term
from crossgap.logs.sources import LogSource, Readers
from crossgap.logs.stamps import PER_SECOND
from crossgap.logs.survey import sample_channels, stated_spec
from crossgap.logs.terms import Term

MAPPING_KEYS = ("obs", "act", "active", "wiring", "time", "time_unit", "columns", "messages")


@dataclass(frozen=True)
class Active:
    """The policy drove where `field` has one of these values."""

    field: str
    equals: tuple[float, ...]


@dataclass(frozen=True)
class Mapping:
    """`wiring` mends single channels, where the others are read by their own names."""

    obs_terms: tuple[Term, ...] = ()
    act_terms: tuple[Term, ...] = ()
    wiring: tuple[Term, ...] = ()
    active: Active | None = None
    request: Request = dataclasses.field(default_factory=Request)
    is_bound: bool = False

    @classmethod
    def from_settings(cls, settings: dict[str, Any], base: Path) -> "Mapping | None":
        """`settings` are the keys of `MAPPING_KEYS`; paths in them start from `base`."""
        if not settings:
            return None
        top = Table(settings, "the mapping", MAPPING_KEYS)
        terms = {}
        for kind in ("obs", "act"):
            top.require(isinstance(settings.get(kind, []), list), kind, f"written as [[{kind}]]")
            terms[kind] = tuple(read_term(one, kind, base) for one in settings.get(kind, []))
        names = Counter(term.name for term in (*terms["obs"], *terms["act"]))
        if repeated := [name for name, count in names.items() if count > 1]:
            raise CrossgapError(f"In job.toml, two terms are named {quoted(repeated)}. Rename one.")
        wiring = settings.get("wiring", {})
        top.require(isinstance(wiring, dict), "wiring", "a table of channels")
        mends = []
        for name, values in wiring.items():
            table = Table(values, f"wiring.{name}", ("field", "offset", "scale", "clip", "tare"))
            mends.append(read_term({"name": name, "field": name} | table.values, "wiring", base))
        messages = top.text("messages")
        request = Request(
            time=top.text("time"),
            time_unit=top.text("time_unit", PER_SECOND),
            columns=top.names("columns"),
            messages=(base / messages).resolve() if messages else None,
        )
        active = _active(settings["active"]) if "active" in settings else None
        return cls(terms["obs"], terms["act"], tuple(mends), active, request)

    def to_settings(self) -> dict[str, Any]:
        wiring = {term.name: write_term(term) for term in self.wiring}
        settings = {
            "time": self.request.time,
            "time_unit": self.request.time_unit,
            "columns": list(self.request.columns),
            "messages": self.request.messages and str(self.request.messages),
            "active": self.active and {"field": self.active.field, "equals": [*self.active.equals]},
            "wiring": {values.pop("name"): values for values in wiring.values()},
            "obs": [write_term(term) for term in self.obs_terms],
            "act": [write_term(term) for term in self.act_terms],
        }
        return {key: value for key, value in settings.items() if value}

    @property
    def obs(self) -> tuple[str, ...]:
        return tuple(name for term in self.obs_terms for name in term.channels)

    @property
    def act(self) -> tuple[str, ...]:
        return tuple(name for term in self.act_terms for name in term.channels)

    @property
    def roles(self) -> dict[str, Role]:
        """Older actions in a history are exact too, but only the newest is the previous one."""
        return {
            name: term.role if index in term.newest else "command"
            for term in self.obs_terms
            if term.role
            for index, name in enumerate(term.channels)
        }

    def bind(
        self, source: LogSource, act: Sequence[str] = (), readers: Readers | None = None
    ) -> "Mapping":
        """Resolve the widths that only the logs show. `act` names actions that have no terms."""
        terms = (*self.obs_terms, *self.act_terms)
        if self.is_bound or not terms:
            return self
        found = sample_channels(source, self.request, readers)
        rows = 256
        sample = {
            name: np.resize(values[np.isfinite(values)], rows) for name, values in found.items()
        }
        sample["time"] = np.arange(rows) * 0.01
        act_terms = tuple(term.bound(sample, 0) for term in self.act_terms)
        count = sum(term.width for term in act_terms) or len(act)
        if not count and any(not (term.fields or term.transform or term.size) for term in terms):
            count = len(stated_spec(source, readers=readers).act)
        obs_terms = tuple(term.bound(sample, count) for term in self.obs_terms)
        for term in (term for term in obs_terms if not term.width):
            raise CrossgapError(
                f"The term {term.name!r} is the previous action, but job.toml does not say how "
                "many actions there are. Add [[act]] terms, or its `size`."
            )
        return dataclasses.replace(self, obs_terms=obs_terms, act_terms=act_terms, is_bound=True)

    def terms(self, obs: Sequence[str], act: Sequence[str]) -> tuple[list[Term], list[Term]]:
        """The terms behind the readings and the actions. With none, a name is its own field."""
        mends = {term.name: term for term in self.wiring}
        plain = [*(() if self.obs_terms else obs), *(() if self.act_terms else act)]
        for name in mends.keys() - set(plain):
            raise CrossgapError(
                f"job.toml has `wiring` for {name!r}, which is not a channel that is read by its "
                f"name. The nearest are {nearest(name, plain) or 'none: mend its term instead'}."
            )
        sides = []
        for kind, names, terms in (("obs", obs, self.obs_terms), ("act", act, self.act_terms)):
            count = sum(len(term.channels) for term in terms)
            if terms and names and count != len(names):
                widths = ", ".join(f"{term.name} {len(term.channels)}" for term in terms)
                raise CrossgapError(
                    f"The [[{kind}]] terms of job.toml give {count} values ({widths}), but the "
                    f"policy has {len(names)}. Add or remove fields, or check `history`."
                )
            sides.append(list(terms) or [mends.get(n, Term(n, (n,), single=True)) for n in names])
        return sides[0], sides[1]


def _active(values: Any) -> Active:
    table = Table(values, "`active`", ("field", "equals"))
    table.require(table.text("field"), "field", "given")
    return Active(values["field"], table.numbers("equals") or (1.0,))
