"""The student's front end: an estimate of what the simulator would have read."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from crossgap.policy.mlp import Mlp, Rescale


class Estimator(eqx.Module):
    """A filter per channel over a history, newest first; a network may add a correction."""

    taps: Rescale
    level: Rescale
    network: Mlp | None

    @property
    def width(self) -> int:
        return len(self.level.offset)

    @property
    def depth(self) -> int:
        return len(self.taps.offset) // self.width

    @property
    def state_width(self) -> int:
        """The earlier readings, after a flag that is zero at an episode's start."""
        return 1 + (self.depth - 1) * self.width if self.depth > 1 else 0

    def __call__(self, history: Float[Array, "batch history"]) -> Float[Array, "batch obs"]:
        filtered = self.level(self.taps(history).reshape(-1, self.depth, self.width).sum(axis=1))
        return filtered if self.network is None else filtered + self.network(history)

    def step(
        self, obs: Float[Array, "batch obs"], state: Float[Array, "batch state"]
    ) -> tuple[Float[Array, "batch obs"], Float[Array, "batch state"]]:
        """An episode's first reading stands in for those before it."""
        if self.depth == 1:
            return self(obs), state
        started, past = state[:, :1], state[:, 1:]
        past = past + (1 - started) * jnp.concatenate([obs] * (self.depth - 1), axis=1)
        history = jnp.concatenate([obs, past], axis=1)
        return self(history), jnp.concatenate([0 * started + 1, history[:, : -self.width]], axis=1)
