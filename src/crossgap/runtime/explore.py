"""Broad behaviour for a simulator, so that its logs cover what a real machine will do."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from crossgap.errors import CrossgapError

if TYPE_CHECKING:
    from jaxtyping import Bool, Float
    from numpy.typing import ArrayLike

# The largest standard deviations at strength 1, as shares of half an action's range.
_NOISE, _OFFSET = 0.5, 0.3
_MAX_DELAY = 4  # steps
_WHITE, _DRIFT = 0.5, 20.0  # the noise's shortest and longest time constants, in steps
_CLEAN_SHARE, _CLEAN_LEVEL = 0.2, 0.05


class Explorer:
    """Delays a policy's actions and adds coloured noise and an offset, drawn anew per episode.

    It is meant for simulators: it makes robots fall. `strength` scales all three, and 0 returns
    the actions as they are. The disturbance never takes an action past `low` or `high`.
    """

    def __init__(
        self, low: ArrayLike, high: ArrayLike, batch: int = 1, seed: int = 0, strength: float = 1.0
    ) -> None:
        self._low, self._high = np.array(low, float, ndmin=1), np.array(high, float, ndmin=1)
        if not (
            self._low.shape == self._high.shape == (self._low.size,)
            and np.isfinite([self._low, self._high]).all()
            and (self._low <= self._high).all()
        ):
            raise CrossgapError(
                f"Exploring needs a finite lower and upper limit for each action, but got "
                f"{low!r} and {high!r}. Where it has none, give the range that the policy uses."
            )
        if not 0 <= strength <= 100:
            raise CrossgapError(f"The strength of exploring is {strength}. Give 0 to 100.")
        self._strength = strength
        self._rng = np.random.default_rng(seed)
        shape = (batch, self._low.size)
        self._noise, self._spread, self._offset, self._memory = np.zeros((4, *shape))
        self._delay = np.zeros(batch, int)
        self._fresh = np.ones(batch, bool)
        self._past = np.zeros((round(_MAX_DELAY * strength) + 1, *shape))  # newest first
        self.reset()

    def reset(self, mask: Bool[np.ndarray, " batch"] | None = None) -> None:
        """Start a new episode where `mask` is true, or everywhere."""
        rows = np.arange(len(self._delay))
        if mask is not None:
            rows = rows[np.asarray(mask, bool)]
        rng, shape = self._rng, (len(rows), self._low.size)
        clean = rng.random((len(rows), 1)) < _CLEAN_SHARE
        size = self._strength * np.where(clean, _CLEAN_LEVEL, 1.0) * (self._high - self._low) / 2
        self._spread[rows] = size * _NOISE * rng.random(clean.shape)
        self._offset[rows] = size * _OFFSET * rng.random(clean.shape) * rng.normal(size=shape)
        steps = _WHITE * (_DRIFT / _WHITE) ** rng.random(clean.shape)
        self._memory[rows] = np.exp(-1 / steps)
        self._noise[rows] = rng.normal(size=shape)
        # Squared, since long delays end episodes early and teach the least.
        delays = (len(self._past) * rng.random(len(rows)) ** 2).astype(int)
        self._delay[rows] = np.where(clean[:, 0], 0, delays)
        self._fresh[rows] = True

    def __call__(self, action: Float[np.ndarray, "batch act"]) -> Float[np.ndarray, "batch act"]:
        """The action to apply, which is also the one to log."""
        action = np.asarray(action)
        if action.shape != self._noise.shape:
            raise CrossgapError(
                f"The explorer was made for actions of shape {self._noise.shape}, but got "
                f"{action.shape}. Give it a row for each environment."
            )
        self._past[1:] = self._past[:-1]
        self._past[0] = action
        self._past[:, self._fresh] = action[self._fresh]
        self._fresh[:] = False
        late = self._past[self._delay, np.arange(len(action))]

        kick = self._rng.normal(size=action.shape)
        self._noise = self._memory * self._noise + np.sqrt(1 - self._memory**2) * kick
        disturbed = late + self._offset + self._spread * self._noise
        applied = np.clip(disturbed, np.minimum(self._low, late), np.maximum(self._high, late))
        return applied.astype(np.result_type(action, np.float32))
