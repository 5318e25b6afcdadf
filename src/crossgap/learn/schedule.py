"""PPO's settings."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from crossgap.errors import CrossgapError

# Short runs get fewer parallel episodes, so that they still make about this many updates.
UPDATES = 300


class Schedule(NamedTuple):
    batch: int  # parallel episodes
    horizon: int = 32  # steps of each, between updates
    epochs: int = 4
    minibatches: int = 16
    rate: float = 2e-3
    discount: float = 0.99
    trace_decay: float = 0.9
    ratio_clip: float = 0.2
    log_spread: float = -0.5  # the exploration's at first, in halves of an action's range
    noise_memory: float = 0.0  # its correlation from one step to the next

    @property
    def rows(self) -> int:
        return self.batch * self.horizon


_RANGES = {
    **dict.fromkeys(("batch", "horizon", "minibatches"), (1, 4096)),
    "epochs": (1, 100),
    **dict.fromkeys(("rate", "discount", "trace_decay", "ratio_clip"), (0.0, 1.0)),
    "log_spread": (-5.0, 2.0),
    "noise_memory": (0.0, 0.99),
}


def schedule_for(steps: int, changes: Mapping[str, object] | None = None) -> Schedule:
    changed = {name: _checked(name, value) for name, value in (changes or {}).items()}
    plan = Schedule(0)._replace(**changed)  # type: ignore[arg-type]
    usual = 2 ** np.clip(np.round(np.log2(steps / plan.horizon / UPDATES)), 3, 8)
    plan = plan._replace(batch=plan.batch or int(usual))
    if plan.rows % plan.minibatches:
        raise CrossgapError(
            f"An update has batch × horizon = {plan.rows} steps, which do not divide into "
            f"{plan.minibatches} minibatches. Change one of the three in --ppo."
        )
    return plan


def _checked(name: str, value: object) -> float:
    if name not in _RANGES:
        raise CrossgapError(f"PPO has no setting {name!r}. Choose from: {', '.join(_RANGES)}.")
    (low, high), kind = _RANGES[name], type(_RANGES[name][0])
    try:
        number = kind(str(value))
    except ValueError:
        number = math.nan
    if not low <= number <= high:
        raise CrossgapError(
            f"PPO's {name} is {value!r}. It must be a {'whole ' * (kind is int)}number from "
            f"{low:g} to {high:g}."
        )
    return number
