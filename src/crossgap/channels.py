"""What a policy reads and commands: names, units, roles, period and limits."""

import dataclasses
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Role = Literal["command", "previous_action"]

METADATA_KEY = "crossgap"  # in an ONNX file
SPEC_FILE = "channels.json"  # in a folder of logs


@dataclass(frozen=True)
class Spec:
    """The channels of a policy, a simulator or a log. Whatever is not stated is empty."""

    obs: tuple[str, ...] = ()
    act: tuple[str, ...] = ()
    dt: float | None = None
    low: tuple[float, ...] = ()  # one limit per action; infinite where there is none
    high: tuple[float, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    roles: Mapping[str, Role] = field(default_factory=dict)
    trained_range: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def span(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """Finite limits: a range of 2 stands in where an action lacks one or both."""
        pairs = [_finite(low, high) for low, high in zip(self.low, self.high, strict=True)]
        return tuple(low for low, _ in pairs), tuple(high for _, high in pairs)

    def renamed(self, obs: tuple[str, ...], act: tuple[str, ...]) -> "Spec":
        """The same channels, in the same order, under other names."""
        names = dict(zip(self.obs, obs, strict=False)) | dict(zip(self.act, act, strict=False))
        tables = {
            key: {names[old]: value for old, value in getattr(self, key).items() if old in names}
            for key in ("units", "roles", "trained_range")
        }
        return dataclasses.replace(self, obs=obs, act=act, **tables)  # type: ignore[arg-type]

    def to_json(self) -> str:
        """The text kept under `METADATA_KEY` in an ONNX file."""
        fields = dataclasses.asdict(self)
        # JSON has no infinity.
        for key in ("low", "high"):
            fields[key] = [None if abs(limit) == float("inf") else limit for limit in fields[key]]
        return json.dumps({"format": 1, **fields})

    @classmethod
    def from_json(cls, text: str) -> "Spec":
        fields = json.loads(text)
        return cls(
            obs=tuple(fields["obs"]),
            act=tuple(fields["act"]),
            dt=fields["dt"],
            low=tuple(-float("inf") if limit is None else limit for limit in fields["low"]),
            high=tuple(float("inf") if limit is None else limit for limit in fields["high"]),
            units=fields["units"],
            roles=fields["roles"],
            trained_range={name: (a, b) for name, (a, b) in fields["trained_range"].items()},
        )


def numbered(term: str, count: int) -> tuple[str, ...]:
    """The channels of a term of `count` values."""
    return tuple(f"{term}.{index}" for index in range(count))


def _finite(low: float, high: float) -> tuple[float, float]:
    if math.isinf(low):
        low = -1.0 if math.isinf(high) else high - 2
    return low, low + 2 if math.isinf(high) else high
