"""PPO's experience: from any simulator, or from a JAX task in one compiled program."""

from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree

from crossgap.learn.agent import Agent
from crossgap.sim.jax_task import JaxTask, choose, step_batch
from crossgap.sim.simulator import Simulator

HORIZON = 32


class Experience(NamedTuple):
    obs: Float[Array, "steps batch obs"]
    action: Float[Array, "steps batch act"]  # in the actor's units
    next_obs: Float[Array, "steps batch obs"]  # before any reset
    reward: Float[Array, "steps batch"]
    terminated: Bool[Array, "steps batch"]
    truncated: Bool[Array, "steps batch"]


Collector = Callable[[Agent], Experience]


def stepping_collector(simulator: Simulator, rng: np.random.Generator) -> Collector:
    def restart(where: Bool[np.ndarray, " batch"]) -> Float[np.ndarray, "batch obs"]:
        return simulator.reset(rng.integers(2**31, size=simulator.batch), where)

    obs, key = restart(np.ones(simulator.batch, bool)), jax.random.key(rng.integers(2**31))

    def collect(agent: Agent) -> Experience:
        nonlocal obs, key
        rows = []
        for _ in range(HORIZON):
            key, sampled, action = _act(agent, obs, key)
            step = simulator.step(np.asarray(action))
            rows.append((obs, sampled, *step))
            ended = step.terminated | step.truncated
            obs = restart(ended) if ended.any() else step.obs
        return Experience(*(jnp.asarray(np.stack(column)) for column in zip(*rows, strict=True)))

    return collect


def compiled_collector(task: JaxTask, batch: int, rng: np.random.Generator) -> Collector:
    key, start = jax.random.split(jax.random.key(rng.integers(2**31)))
    now = _starts(task, start, batch)

    def collect(agent: Agent) -> Experience:
        nonlocal now, key
        (now, key), experience = _roll(task, agent, now, key)
        return experience

    return collect


@jax.jit
def _act(
    agent: Agent, obs: Float[Array, "batch obs"], key: PRNGKeyArray
) -> tuple[PRNGKeyArray, Float[Array, "batch act"], Float[Array, "batch act"]]:
    key, draw = jax.random.split(key)
    sampled = agent.sample(obs, draw)
    return key, sampled, agent.to_action(sampled)


@eqx.filter_jit
def _starts(task: JaxTask, key: PRNGKeyArray, batch: int) -> PyTree:
    return jax.vmap(task.reset)(jax.random.split(key, batch))


@eqx.filter_jit
def _roll(task: JaxTask, agent: Agent, now: PyTree, key: PRNGKeyArray) -> tuple[PyTree, Experience]:
    def step(carry: PyTree, _: None) -> tuple[PyTree, Experience]:
        (state, obs), key = carry
        key, sampled, action = _act(agent, obs, key)
        key, restart = jax.random.split(key)
        moved = step_batch(task, state, action)
        ended = moved.terminated | moved.truncated
        after = choose(ended, _starts(task, restart, len(obs)), (moved.state, moved.obs))
        return (after, key), Experience(obs, sampled, *moved[1:])

    return jax.lax.scan(step, (now, key), length=HORIZON)
