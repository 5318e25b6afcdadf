"""An episode on the policy's clock."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float


@dataclass(frozen=True)
class Episode:
    """Row t holds the reading at tick t and the action chosen from that reading."""

    obs: Float[np.ndarray, "steps obs"]
    act: Float[np.ndarray, "steps act"] | None = None
    name: str = ""

    def __len__(self) -> int:
        return len(self.obs)

    def part(self, start: int, rows: int) -> "Episode":
        span = slice(start, start + rows)
        return Episode(self.obs[span], None if self.act is None else self.act[span])


@dataclass(frozen=True)
class Logs:
    """`findings` say what was left out or looked wrong. `loop_dt` is the actions' own period.

    `retimed` has steps of exactly `dt`, even where the control loop ran at another period.
    """

    episodes: list[Episode]
    dt: float
    findings: list[str] = field(default_factory=list)
    loop_dt: float | None = None
    retimed: list[Episode] = field(default_factory=list)
