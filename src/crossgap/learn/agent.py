"""PPO's networks, with the running statistics that scale their inputs and targets."""

from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from crossgap.channels import Spec
from crossgap.learn.initial import new_mlp
from crossgap.policy.mlp import Clip, Mlp, Rescale

HIDDEN = (64, 64)
SPREADS_KEPT = 10.0


class Moments(NamedTuple):
    mean: Float[Array, " width"]
    variance: Float[Array, " width"]
    seen: Float[Array, ""]

    @classmethod
    def empty(cls, width: int) -> "Moments":
        return cls(jnp.zeros(width), jnp.ones(width), jnp.zeros(()))

    def including(self, rows: Float[Array, "rows width"]) -> "Moments":
        share = len(rows) / (self.seen + len(rows))
        shift = rows.mean(axis=0) - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * rows.var(axis=0)
        return Moments(self.mean + share * shift, variance, self.seen + len(rows))

    @property
    def spread(self) -> Float[Array, " width"]:
        return jnp.sqrt(self.variance + 1e-8)


class Networks(eqx.Module):
    """The actor works in units where the action's limits are −1 and 1."""

    actor: Mlp
    critic: Mlp
    log_spread: Float[Array, " act"]


class Agent(eqx.Module):
    networks: Networks
    readings: Moments
    returns: Moments
    to_action: Rescale

    @property
    def normaliser(self) -> Mlp:
        limit = jnp.full_like(self.readings.mean, SPREADS_KEPT)
        return Mlp((Rescale(-self.readings.mean, 1 / self.readings.spread), Clip(-limit, limit)))

    @property
    def policy(self) -> Mlp:
        """From readings to the mean action, both in their own units."""
        return Mlp((*self.normaliser.layers, *self.networks.actor.layers, self.to_action))

    def sample(
        self, obs: Float[Array, "batch obs"], noise: Float[Array, "batch act"]
    ) -> Float[Array, "batch act"]:
        """In the actor's units."""
        mean = self.networks.actor(self.normaliser(obs))
        return mean + jnp.exp(self.networks.log_spread) * noise


def new_agent(spec: Spec, rng: np.random.Generator, log_spread: float = 0.0) -> Agent:
    networks = Networks(
        new_mlp((len(spec.obs), *HIDDEN, len(spec.act)), rng, last_gain=0.01),
        new_mlp((len(spec.obs), *HIDDEN, 1), rng),
        jnp.full(len(spec.act), log_spread, jnp.float32),
    )
    low, high = np.array(spec.span)
    half = np.maximum((high - low) / 2, 1e-12)
    to_action = Rescale(jnp.asarray((high + low) / 2 / half), jnp.asarray(half))
    return Agent(networks, Moments.empty(len(spec.obs)), Moments.empty(1), to_action)
