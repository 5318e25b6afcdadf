"""Each simulator beside its target. The gaps were sized on the expert's return alone."""

import dataclasses
import functools
import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from crossgap.errors import CrossgapError, needing
from crossgap.sim.source import EnvSource, World, open_env
from crossgap.tasks.transfer.faults import Motors, Sensors, with_faults


@dataclass(frozen=True)
class Pair:
    """`body` is the target's mechanics, which `motors` and `sensors` then wrap."""

    simulator: EnvSource
    body: EnvSource
    motors: Motors = field(default_factory=Motors)
    sensors: Sensors = field(default_factory=Sensors)

    def target(self) -> World:
        body = open_env(self.body)
        if (self.motors, self.sensors) == (Motors(), Sensors()):
            return body
        return with_faults(body, self.motors, self.sensors)

    def without_delay(self) -> "Pair":
        return dataclasses.replace(self, motors=dataclasses.replace(self.motors, delay=0.0))


def cutting() -> Pair:
    return Pair("crossgap/Cutting-v0", "crossgap/CuttingRig-v0")


def pendulum() -> Pair:
    """A heavier bob, a late and sticky drive, and a poor tachometer."""

    def body() -> gym.Env:
        env: Any = gym.make("Pendulum-v1", disable_env_checker=True)
        env.unwrapped.m = 1.1
        return env

    return Pair(
        "Pendulum-v1",
        body,
        Motors(delay=0.075, dead_zone=0.15),
        Sensors(bias=(0, 0, 0.5), noise=(0.02, 0.02, 0.25)),
    )


def inverted_pendulum() -> Pair:
    """A heavier pole, a slow belt drive with play, and encoders of which one is misaligned."""

    def alter(model: Any) -> None:
        _scale_mass(model, "pole", 1.2)
        model.joint("slider").damping *= 3

    return Pair(
        _in_mujoco("InvertedPendulum-v5"),
        _altered("InvertedPendulum-v5", alter),
        Motors(delay=0.03, backlash=0.02, gain=0.85, lag=0.01),
        Sensors(bias=(0, 0.015, 0, 0), noise=(0, 0, 0.02, 0.04), quantum=(0.001, 0.003, 0, 0)),
    )


def reacher() -> Pair:
    """Dry joints, unequal and slow motors, filtered speeds, and a camera that loses frames."""

    def alter(model: Any) -> None:
        for joint in ("joint0", "joint1"):
            model.joint(joint).frictionloss = 2.0

    return Pair(
        _in_mujoco("Reacher-v5"),
        _altered("Reacher-v5", alter),
        Motors(delay=0.06, gain=(0.8, 1.15), offset=(0.02, -0.015), lag=0.04),
        Sensors(
            lag=(0,) * 6 + (0.04,) * 2 + (0,) * 2,
            noise=(0.005,) * 4 + (0,) * 2 + (0.1,) * 2 + (0.003,) * 2,
            dropped=0.1,
        ),
    )


def hopper() -> Pair:
    """A heavier torso, a smoother foot, late and weak motors, and a tilted, noisy IMU."""

    def alter(model: Any) -> None:
        _scale_mass(model, "torso", 1.1)
        model.geom("foot_geom").friction[0] = 1.6

    return Pair(
        _in_mujoco("Hopper-v5"),
        _altered("Hopper-v5", alter),
        Motors(delay=0.02, gain=0.9),
        Sensors(
            bias=(0, 0.02) + (0,) * 9,
            noise=(0.003,) * 2 + (0.002,) * 3 + (0.05,) * 3 + (0.1,) * 3,
            dropped=0.03,
        ),
    )


def go1(folder: str | Path) -> Pair:
    """Commands 40 ms late, a payload, and noise on every sensor."""
    _need_mujoco()
    from crossgap.tasks.transfer.go1 import Go1

    for name in ("go1.xml", "policy.onnx"):
        if not Path(folder, name).is_file():
            raise CrossgapError(
                f"{folder} has no {name}. Give --go1 the folder with go1.xml and policy.onnx."
            )
    noise = np.repeat([0.05, 0.1, 0.025, 0.01, 0.5, 0], [3, 3, 3, 12, 12, 15])
    return Pair(
        functools.partial(Go1, folder),
        functools.partial(Go1, folder, payload=3.0),
        Motors(delay=0.04),
        Sensors(noise=tuple(noise.tolist()), last_command=slice(33, 45)),
    )


def _need_mujoco() -> None:
    with needing("studies"):
        for name in ("mujoco", "imageio"):
            importlib.import_module(name)


def _in_mujoco(name: str) -> str:
    _need_mujoco()
    return name


def _altered(name: str, alter: Callable[[Any], None]) -> Callable[[], gym.Env]:
    def make() -> gym.Env:
        import mujoco

        env: Any = gym.make(name, disable_env_checker=True)
        alter(env.unwrapped.model)
        mujoco.mj_setConst(env.unwrapped.model, env.unwrapped.data)
        return env

    return make


def _scale_mass(model: Any, body: str, factor: float) -> None:
    model.body(body).mass *= factor
    model.body(body).inertia *= factor
