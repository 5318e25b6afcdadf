"""PPO in the twin, for a gap that calls for other behaviour than the expert's.

A motor may be too weak for the expert's plan, however well that plan is carried out.
"""

import dataclasses

import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int

from crossgap.channels import Spec, numbered
from crossgap.learn.agent import new_agent
from crossgap.learn.driving import Driver
from crossgap.learn.ppo import ppo
from crossgap.policy.compensator import Compensator
from crossgap.policy.episodes import Rows
from crossgap.policy.mlp import Clip, Mlp
from crossgap.policy.policy import Policy
from crossgap.sim.simulator import Simulator, Step
from crossgap.sim.source import World

STEPS, MOST_STEPS = 600_000, 1_800_000  # for each action, and in all
EXPLORING = 0.25  # of half an action's range


class _Trimmed:
    """Reads the student's estimate and command, and acts by adding to that command."""

    def __init__(self, inner: Simulator, spec: Spec, student: Compensator, expert: Policy) -> None:
        self.spec, self.batch, self._inner = spec, inner.batch, inner
        self._driver = Driver(student, expert, self.batch)
        self._limits = np.array([expert.spec.low, expert.spec.high])
        self._obs = np.zeros((self.batch, len(spec.obs)), np.float32)

    def reset(
        self, seeds: Int[np.ndarray, " batch"], where: Bool[np.ndarray, " batch"]
    ) -> Float[np.ndarray, "batch obs"]:
        command = self._driver.restarted(self._inner.reset(seeds, where), where)
        self._obs = np.where(where[:, None], self._joined(command), self._obs)
        return self._obs

    def step(self, action: Float[np.ndarray, "batch act"]) -> Step:
        change = np.clip(action, self.spec.low, self.spec.high)
        command = np.clip(self._obs[:, -action.shape[1] :] + change, *self._limits)
        self._driver.sent(command)
        step = self._inner.step(command)
        self._obs = self._joined(self._driver(step.obs))
        return step._replace(obs=self._obs)

    def _joined(self, command: Rows) -> Rows:
        return np.hstack([self._driver.estimate, command])


def trimmed(student: Compensator, expert: Policy, world: World, seed: int) -> Compensator:
    half = np.subtract(expert.spec.high, expert.spec.low) / 2
    names = numbered("seen", expert.obs_width + expert.act_width)
    spec = Spec(names, expert.spec.act, expert.spec.dt, tuple(-half), tuple(half))
    agent = new_agent(spec, np.random.default_rng(seed), np.log(EXPLORING))
    steered = World(spec, lambda batch: _Trimmed(world.simulator(batch), spec, student, expert))
    steps = min(STEPS * len(half), MOST_STEPS)
    policy = ppo(steered, steps, seed, agent).agent.policy
    limits = Clip(*(jnp.asarray(np.array(side, np.float32)) for side in (spec.low, spec.high)))
    return dataclasses.replace(student, trim=Mlp((*policy.layers, limits)))
