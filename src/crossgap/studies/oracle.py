"""The ceiling for adaptation: PPO with memory, trained on the target's own reward."""

import dataclasses
from collections.abc import Sequence

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from crossgap.channels import Spec, numbered
from crossgap.learn.agent import Agent, Moments
from crossgap.learn.ppo import ppo
from crossgap.policy.mlp import Dense, Mlp
from crossgap.sim.jax_task import JaxTask, Transition
from crossgap.sim.rollout import BATCH, following_network, run_episodes
from crossgap.sim.source import open_env

PAST_STEPS = 7


class Remembering(JaxTask):
    """A task whose reading is followed by the readings and actions of earlier steps."""

    task: JaxTask

    @property
    def spec(self) -> Spec:
        inner = self.task.spec
        past = numbered("past", PAST_STEPS * (len(inner.obs) + len(inner.act)))
        return dataclasses.replace(inner, obs=inner.obs + past)

    def reset(self, key: PRNGKeyArray) -> tuple[PyTree, Float[Array, " obs"]]:
        state, obs = self.task.reset(key)
        resting = jnp.array(self.spec.span).mean(axis=0)
        seen = jnp.concatenate([obs, jnp.tile(jnp.concatenate([resting, obs]), PAST_STEPS)])
        return (state, seen), seen

    def step(self, state: PyTree, action: Float[Array, " act"]) -> Transition:
        inner, seen = state
        moved = self.task.step(inner, action)
        seen = jnp.concatenate([moved.obs, action, seen])[: len(seen)]
        return moved._replace(state=(moved.state, seen), obs=seen)


def oracle_returns(
    target: JaxTask, start: Agent | None, steps: int, seed: int, episodes: Sequence[int]
) -> list[float]:
    """Train from scratch or from the expert, and score on the given episodes."""
    world = open_env(Remembering(target))
    start = start and _widened(start, len(world.spec.obs))
    policy = ppo(world, steps, seed, start).agent.policy
    runs = run_episodes(world.simulator(BATCH), following_network(policy), episodes)
    return [run.total_reward for run in runs]


def _widened(agent: Agent, width: int) -> Agent:
    """The same agent, with inputs for the past that start unused. Its normaliser refits at once."""
    extra = width - len(agent.readings.mean)

    def widen(network: Mlp) -> Mlp:
        first, *rest = network.layers
        assert isinstance(first, Dense)
        return Mlp((Dense(jnp.pad(first.weight, ((0, extra), (0, 0))), first.bias), *rest))

    networks = dataclasses.replace(
        agent.networks, actor=widen(agent.networks.actor), critic=widen(agent.networks.critic)
    )
    mean, variance, _ = agent.readings
    readings = Moments(
        jnp.pad(mean, (0, extra)), jnp.pad(variance, (0, extra), constant_values=1), jnp.zeros(())
    )
    return dataclasses.replace(agent, networks=networks, readings=readings)
