"""From what a user passes as ENV to a simulator."""

import functools
import runpy
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym

from crossgap.channels import Spec
from crossgap.errors import CrossgapError
from crossgap.sim.gym_simulator import GymSimulator, drawn, spec_of
from crossgap.sim.jax_task import JaxEnv, JaxSimulator, JaxTask, Randomised
from crossgap.sim.simulator import Ranges, Simulator

EnvSource = str | Path | Callable[..., gym.Env | JaxTask] | JaxTask

# `gym.make` adds these, and they change nothing that a policy sees.
_INERT_WRAPPERS = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


@dataclass(frozen=True)
class World:
    """An opened environment. `task` is set when it is written in JAX."""

    spec: Spec
    simulator: Callable[[int], Simulator]
    task: JaxTask | None = None
    parameters: "Parameters | None" = None


@dataclass(frozen=True)
class Parameters:
    """The environment's arguments that each episode draws."""

    ranges: Ranges
    drawn: Callable[[int], Mapping[str, float]]  # by an episode's seed
    reopen: Callable[[Ranges], World]


def open_env(source: EnvSource, ranges: Ranges | None = None) -> World:
    """Open a Gymnasium id, `module:Id-v0`, `file.py:factory`, a factory or a JAX task."""
    ranges = dict(ranges or {})
    if isinstance(source, gym.Env):
        raise CrossgapError(
            "Pass a function that makes the environment: crossgap runs many copies."
        )
    try:
        make = _factory(source)
        env = make(**{name: (low + high) / 2 for name, (low, high) in ranges.items()})
    except Exception as error:
        raise CrossgapError(
            f"Cannot make the environment {source}: {type(error).__name__}: {error}. ENV is a "
            "Gymnasium id, module:Id-v0 or path/to/file.py:factory, and each --param names one of "
            "its keyword arguments."
        ) from error
    reopen = functools.partial(open_env, make)
    while isinstance(env, _INERT_WRAPPERS):
        env = env.env
    if isinstance(env, JaxEnv):
        env = env.task
    if isinstance(env, JaxTask):
        task = Randomised(env, ranges) if ranges else env
        parameters = (
            Parameters(ranges, task.drawn, reopen) if isinstance(task, Randomised) else None
        )
        return World(task.spec, functools.partial(JaxSimulator, task), task, parameters)
    if not isinstance(env, gym.Env):
        raise CrossgapError(
            f"{source} gave a {type(env).__name__}. It must return one Gymnasium environment."
        )
    spec = spec_of(env)
    env.close()
    parameters = Parameters(ranges, functools.partial(drawn, ranges), reopen) if ranges else None
    return World(
        spec, functools.partial(GymSimulator, make, spec, ranges=ranges, idle=[]), None, parameters
    )


def _factory(source: EnvSource) -> Callable:
    if isinstance(source, JaxTask):
        return lambda **_: source
    if callable(source):
        return source
    name = str(source)
    file, _, function = name.rpartition(":")
    if file.endswith(".py"):
        # As when the file is run, it may import its neighbours.
        sys.path.append(str(Path(file).resolve().parent))
        return runpy.run_path(file)[function]
    if name.startswith("crossgap/"):
        name = f"crossgap.tasks:{name}"
    elif file:
        sys.path.append(str(Path.cwd()))
    return functools.partial(gym.make, name, disable_env_checker=True)
