"""PPO's experience: from any simulator, or from a JAX task in one compiled program."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree

from crossgap.learn.agent import Agent
from crossgap.learn.schedule import Schedule
from crossgap.sim.jax_task import JaxTask, choose, step_batch
from crossgap.sim.simulator import Simulator


class Experience(NamedTuple):
    obs: Float[Array, "steps batch obs"]
    action: Float[Array, "steps batch act"]  # in the actor's units
    next_obs: Float[Array, "steps batch obs"]  # before any reset
    reward: Float[Array, "steps batch"]
    terminated: Bool[Array, "steps batch"]
    truncated: Bool[Array, "steps batch"]


Collector = Callable[[Agent], Experience]
Wandering = tuple[PRNGKeyArray, Float[Array, "batch act"]]  # the key, and the last noise


def stepping_collector(simulator: Simulator, plan: Schedule, rng: np.random.Generator) -> Collector:
    def restart(where: Bool[np.ndarray, " batch"]) -> Float[np.ndarray, "batch obs"]:
        return simulator.reset(rng.integers(2**31, size=simulator.batch), where)

    obs, key = restart(np.ones(simulator.batch, bool)), jax.random.key(rng.integers(2**31))
    wandering = key, jnp.zeros((simulator.batch, len(simulator.spec.act)))

    def collect(agent: Agent) -> Experience:
        nonlocal obs, wandering
        # Flattening the agent takes longer than running it, so that is done once.
        (leaves, shape), rows = jax.tree.flatten(agent), []
        for _ in range(plan.horizon):
            wandering, actions = _act_flat(shape, leaves, obs, wandering, plan.noise_memory)
            sampled, action = np.asarray(actions)
            step = simulator.step(action)
            rows.append((obs, sampled, *step))
            ended = step.terminated | step.truncated
            obs = restart(ended) if ended.any() else step.obs
        return Experience(*map(np.array, zip(*rows, strict=True)))  # type: ignore[arg-type]

    return collect


def compiled_collector(task: JaxTask, plan: Schedule, rng: np.random.Generator) -> Collector:
    key, start = jax.random.split(jax.random.key(rng.integers(2**31)))
    carry = _starts(task, start, plan.batch), (key, jnp.zeros((plan.batch, len(task.spec.act))))

    def collect(agent: Agent) -> Experience:
        nonlocal carry
        carry, experience = _roll(task, agent, carry, plan)
        return experience

    return collect


def _act(
    agent: Agent, obs: Float[Array, "batch obs"], wandering: Wandering, memory: float
) -> tuple[Wandering, Float[Array, "2 batch act"]]:
    """The action in the actor's units, and in its own."""
    (key, draw), last = jax.random.split(wandering[0]), wandering[1]
    noise = jax.random.normal(draw, last.shape)
    if memory:
        last = noise = memory * last + (1 - memory**2) ** 0.5 * noise
    sampled = agent.sample(obs, noise)
    return (key, last), jnp.stack([sampled, agent.to_action(sampled)])


@partial(jax.jit, static_argnums=(0, 4))
def _act_flat(shape: jax.tree_util.PyTreeDef, leaves: list[Array], *rest: Any) -> tuple:
    return _act(jax.tree.unflatten(shape, leaves), *rest)


@eqx.filter_jit
def _starts(task: JaxTask, key: PRNGKeyArray, batch: int) -> PyTree:
    return jax.vmap(task.reset)(jax.random.split(key, batch))


@eqx.filter_jit
def _roll(task: JaxTask, agent: Agent, carry: PyTree, plan: Schedule) -> tuple[PyTree, Experience]:
    def step(carry: PyTree, _: None) -> tuple[PyTree, Experience]:
        (state, obs), wandering = carry
        (key, noise), (sampled, action) = _act(agent, obs, wandering, plan.noise_memory)
        key, restart = jax.random.split(key)
        moved = step_batch(task, state, action)
        ended = moved.terminated | moved.truncated
        after = choose(ended, _starts(task, restart, len(obs)), (moved.state, moved.obs))
        return (after, (key, noise)), Experience(obs, sampled, *moved[1:])

    return jax.lax.scan(step, carry, length=plan.horizon)
