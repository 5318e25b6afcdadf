"""Gymnasium environments as a batched simulator."""

import dataclasses
import weakref
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from jaxtyping import Bool, Float, Int

from crossgap.channels import Spec, numbered
from crossgap.errors import CrossgapError
from crossgap.sim.simulator import Ranges, Step

# Ends the episodes of an environment that has no time limit of its own.
MAX_STEPS = 10_000


def spec_of(env: gym.Env) -> Spec:
    """What an environment states. A `Spec` in `env.metadata["channels"]` adds names and units."""
    actions = env.action_space
    if not isinstance(actions, gym.spaces.Box) or not np.issubdtype(actions.dtype, np.floating):  # type: ignore[arg-type]
        raise CrossgapError(
            f"The environment's actions are {actions}. Crossgap needs continuous ones: "
            "a Box of floats."
        )
    stated = env.metadata.get("channels", Spec())
    period = getattr(env.unwrapped, "dt", None)
    return dataclasses.replace(
        stated,
        obs=stated.obs or _names(env.observation_space, ""),
        act=stated.act or _names(actions, "action"),
        dt=stated.dt or (float(period) if period else None),
        low=tuple(actions.low.ravel().tolist()),
        high=tuple(actions.high.ravel().tolist()),
    )


def _names(space: gym.Space, term: str) -> tuple[str, ...]:
    if isinstance(space, gym.spaces.Box):
        return numbered(term or "obs", int(np.prod(space.shape)))
    if isinstance(space, gym.spaces.Dict):
        return sum(
            (_names(part, f"{term}.{key}" if term else key) for key, part in space.items()), ()
        )
    raise CrossgapError(
        f"The environment's observations include {space}. Crossgap reads a Box, or a Dict of them."
    )


def drawn(ranges: Ranges, seed: int) -> dict[str, float]:
    rng = np.random.default_rng([seed, 1])  # not the environment's own stream
    return {name: rng.uniform(*span) for name, span in ranges.items()}


class GymSimulator:
    """Steps its own list of environments, so that every episode has its own seed.

    With `ranges`, each episode gets a new environment, built with freshly drawn arguments.
    Otherwise it takes them from `idle` while that lasts, and leaves its own there when it goes.
    """

    def __init__(
        self,
        make: Callable[..., gym.Env],
        spec: Spec,
        batch: int,
        ranges: Ranges,
        idle: list[gym.Env],
    ) -> None:
        self.spec, self.batch = spec, batch
        self._make, self._ranges = make, ranges
        self._envs: dict[int, gym.Env] = {}
        self._idle = idle
        if not ranges:
            weakref.finalize(self, idle.extend, self._envs.values())
        self._obs = np.zeros((batch, len(spec.obs)), np.float32)
        self._steps = np.zeros(batch, int)
        self._live = np.zeros(batch, bool)

    def reset(
        self, seeds: Int[np.ndarray, " batch"], where: Bool[np.ndarray, " batch"]
    ) -> Float[np.ndarray, "batch obs"]:
        for slot in np.flatnonzero(where).tolist():
            seed = int(seeds[slot])
            if self._ranges and slot in self._envs:
                self._envs.pop(slot).close()
            if slot not in self._envs:
                self._envs[slot] = (
                    self._idle.pop() if self._idle else self._make(**drawn(self._ranges, seed))
                )
            self._read(slot, self._envs[slot].reset(seed=seed)[0])
        self._steps[where] = 0
        self._live |= where
        return self._obs.copy()

    def step(self, action: Float[np.ndarray, "batch act"]) -> Step:
        space = next(iter(self._envs.values())).action_space
        limited = np.clip(action, self.spec.low, self.spec.high).astype(space.dtype)
        limited = limited.reshape(self.batch, *space.shape or ())
        reward = np.zeros(self.batch, np.float32)
        terminated, truncated = np.zeros((2, self.batch), bool)
        for slot in np.flatnonzero(self._live).tolist():
            obs, reward[slot], terminated[slot], truncated[slot], _ = self._envs[slot].step(
                limited[slot]
            )
            self._read(slot, obs)
        self._steps += 1
        truncated |= self._steps >= MAX_STEPS
        self._live &= ~(terminated | truncated)
        return Step(self._obs.copy(), reward, terminated, truncated)

    def _read(self, slot: int, obs: Any) -> None:
        if isinstance(obs, np.ndarray):
            self._obs[slot] = obs.ravel()
        else:
            self._obs[slot] = np.asarray(
                gym.spaces.flatten(self._envs[slot].observation_space, obs)
            )
