"""Proximal policy optimisation."""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from crossgap.errors import CrossgapError
from crossgap.learn.agent import Agent, Networks, new_agent
from crossgap.learn.collectors import Experience, compiled_collector, stepping_collector
from crossgap.learn.schedule import Schedule, schedule_for
from crossgap.sim.source import World
from crossgap.work.progress import track

_OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(eps=1e-5))


class Trained(NamedTuple):
    agent: Agent
    curve: list[tuple[int, float]]  # steps so far, and the mean return of the episodes just ended


def ppo(
    world: World,
    steps: int,
    seed: int,
    start: Agent | None = None,
    episodes: float = math.inf,
    plan: Schedule | None = None,
) -> Trained:
    """Stops after `steps` or `episodes`, whichever comes first."""
    plan, rng = plan or schedule_for(steps), np.random.default_rng(seed)
    if world.task is None:
        collect = stepping_collector(world.simulator(plan.batch), plan, rng)
    else:
        collect = compiled_collector(world.task, plan, rng)
    agent = start or new_agent(world.spec, rng, plan.log_spread)
    key, optimiser = jax.random.key(rng.integers(2**31)), _OPTIMISER.init(agent.networks)
    discounted, running, curve = jnp.zeros(plan.batch), np.zeros(plan.batch), []
    updates, finished = max(steps // plan.rows, 2), 0
    for update in track(range(updates), "Training with PPO"):
        experience = collect(agent)
        # The first pass only sets the normalisers.
        rate = plan.rate * (1 - max(update / updates, finished / episodes)) if update else 0.0
        agent, optimiser, discounted, key = _update(
            agent, optimiser, discounted, experience, rate, key, plan
        )
        if ended := _ended_returns(experience, running):
            curve.append(((update + 1) * plan.rows, float(np.mean(ended))))
        if (finished := finished + len(ended)) >= episodes:
            break
    return Trained(agent, curve)


def advantages(
    experience: Experience,
    value: Float[Array, "steps batch"],
    next_value: Float[Array, "steps batch"],
    plan: Schedule,
) -> Float[Array, "steps batch"]:
    """Generalised advantage estimates: bootstrap on truncation, and not on termination."""
    surprise = (
        experience.reward + plan.discount * jnp.where(experience.terminated, 0, next_value) - value
    )
    ended = experience.terminated | experience.truncated

    def back(later: Float[Array, " batch"], now: tuple[Array, Array]) -> tuple[Array, Array]:
        advantage = now[0] + plan.discount * plan.trace_decay * jnp.where(now[1], 0, later)
        return advantage, advantage

    return jax.lax.scan(back, jnp.zeros_like(value[0]), (surprise, ended), reverse=True)[1]


def _ended_returns(experience: Experience, running: Float[np.ndarray, " batch"]) -> list[float]:
    rewards, ends = (
        np.asarray(experience.reward),
        np.asarray(experience.terminated) | np.asarray(experience.truncated),
    )
    if not (np.isfinite(rewards).all() and np.isfinite(np.asarray(experience.obs)).all()):
        raise CrossgapError(
            "The environment gave a reward or a reading that is not finite. Check that it is "
            "stable over its whole range of actions and parameters."
        )
    returns = []
    for reward, ended in zip(rewards, ends, strict=True):
        running += reward
        returns += running[ended].tolist()
        running[ended] = 0
    return returns


def _log_density(
    networks: Networks, obs: Float[Array, "rows obs"], action: Float[Array, "rows act"]
) -> Float[Array, " rows"]:
    distance = (action - networks.actor(obs)) * jnp.exp(-networks.log_spread)
    return -(distance**2 / 2 + networks.log_spread).sum(axis=-1)


def _loss(networks: Networks, rows: tuple[Array, ...], clip: float) -> Float[Array, ""]:
    obs, action, old_density, advantage, target = rows
    ratio = jnp.exp(jnp.minimum(_log_density(networks, obs, action) - old_density, 10))
    clipped = jnp.clip(ratio, 1 - clip, 1 + clip)
    gain = jnp.minimum(ratio * advantage, clipped * advantage).mean()
    # Past its limits an action has no effect, and so no gradient to bring it back.
    beyond = (jnp.maximum(jnp.abs(networks.actor(obs)) - 1.2, 0) ** 2).mean()
    return -gain + 0.5 * ((networks.critic(obs)[:, 0] - target) ** 2).mean() + 0.01 * beyond


@functools.partial(jax.jit, static_argnames="plan")
def _update(
    agent: Agent,
    optimiser: optax.OptState,
    discounted: Float[Array, " batch"],
    experience: Experience,
    rate: float,
    key: PRNGKeyArray,
    plan: Schedule,
) -> tuple[Agent, optax.OptState, Float[Array, " batch"], PRNGKeyArray]:
    def accumulate(total: Float[Array, " batch"], now: Experience) -> tuple[Array, Array]:
        total = plan.discount * total + now.reward
        return jnp.where(now.terminated | now.truncated, 0, total), total

    discounted, totals = jax.lax.scan(accumulate, discounted, experience)
    returns = agent.returns.including(totals.reshape(-1, 1))
    scaled = experience._replace(reward=experience.reward / returns.spread)
    obs, critic = agent.normaliser(experience.obs), agent.networks.critic
    value = critic(obs)[..., 0]
    following = critic(agent.normaliser(experience.next_obs))[..., 0]
    advantage = advantages(scaled, value, following, plan)
    rows = jax.tree.map(
        functools.partial(jax.lax.collapse, start_dimension=0, stop_dimension=2),
        (
            obs,
            experience.action,
            _log_density(agent.networks, obs, experience.action),
            (advantage - advantage.mean()) / (advantage.std() + 1e-8),
            advantage + value,
        ),
    )

    def descend(carry: tuple[Networks, optax.OptState], picked: Array) -> tuple[tuple, None]:
        networks, state = carry
        direction, state = _OPTIMISER.update(
            jax.grad(_loss)(networks, tuple(column[picked] for column in rows), plan.ratio_clip),
            state,
        )
        return (jax.tree.map(lambda old, step: old - rate * step, networks, direction), state), None

    key, shuffle = jax.random.split(key)
    order = jax.vmap(lambda draw: jax.random.permutation(draw, value.size))(
        jax.random.split(shuffle, plan.epochs)
    )
    (networks, optimiser), _ = jax.lax.scan(
        descend, (agent.networks, optimiser), order.reshape(plan.epochs * plan.minibatches, -1)
    )
    readings = agent.readings.including(experience.obs.reshape(value.size, -1))
    return Agent(networks, readings, returns, agent.to_action), optimiser, discounted, key
