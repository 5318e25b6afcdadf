"""A simulated chain of masses of any width, with its expert and logs: the inputs of the sweep.

The "robot" has late, weak motors and noisy sensors. With a shorter `dt`, it is a faster machine:
its steps are the same. Wide robots were profiled on it, so it is no held-out test of them.
"""

import gymnasium as gym
import numpy as np
import polars as pl
from onnx import TensorProto, helper, numpy_helper

from crossgap.channels import numbered

DT, LIMIT, STEPS = 0.02, 4.0, 200
STIFFNESS, DAMPING = 6.0, 0.7  # the expert's
DELAY, GAIN, NOISE = 3, 0.8, 0.01


class Chain:
    """Reads each joint's angle and speed, then gauges that mix neighbouring angles."""

    def __init__(self, readings, actions):
        self.joints = actions
        gauges = np.arange(readings - 2 * actions)
        weights = np.random.default_rng(0).uniform(0.5, 1.5, (2, len(gauges)))
        self._gauges = np.zeros((actions, len(gauges)))
        self._gauges[gauges % actions, gauges] = weights[0]
        self._gauges[(gauges + 1) % actions, gauges] -= weights[1] / 2
        self._springs = 5 * (np.eye(actions, k=1) + np.eye(actions, k=-1) - 2 * np.eye(actions))

    def moved(self, angle, speed, torque, rng):
        force = 30 * torque + angle @ self._springs + 10 * np.sin(angle) - speed
        speed = speed + DT * force + 0.2 * DT**0.5 * rng.standard_normal(speed.shape)
        return angle + DT * speed, speed

    def read(self, angle, speed):
        return np.concatenate([angle, speed, np.tanh(angle @ self._gauges)], -1, dtype=np.float32)


class Simulator(gym.Env):
    def __init__(self, readings, actions, dt=DT):
        self._chain, self.dt = Chain(readings, actions), dt
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (readings,))
        self.action_space = gym.spaces.Box(-LIMIT, LIMIT, (actions,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._state, self._steps = self.np_random.uniform(-1, 1, (2, self._chain.joints)), 0
        return self._chain.read(*self._state), {}

    def step(self, action):
        self._state = angle, speed = self._chain.moved(*self._state, action, self.np_random)
        self._steps += 1
        cost = (angle @ angle + 0.05 * speed @ speed) / len(angle)
        return self._chain.read(angle, speed), -cost, False, self._steps >= STEPS, {}


def gains(readings, actions):
    weights = np.zeros((readings, actions), np.float32)
    weights[: 2 * actions] = np.vstack([-STIFFNESS * np.eye(actions), -DAMPING * np.eye(actions)])
    return weights


def write_expert(path, readings, actions):
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["obs", "gains"], ["action"])],
        "expert",
        [helper.make_tensor_value_info("obs", TensorProto.FLOAT, ["batch", readings])],
        [helper.make_tensor_value_info("action", TensorProto.FLOAT, ["batch", actions])],
        [numpy_helper.from_array(gains(readings, actions), "gains")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    path.write_bytes(model.SerializeToString())


def write_logs(folder, readings, actions, episodes, rows, dt=DT):
    """The expert drives the robot, with smooth noise on its actions."""
    chain, rng, weights = (
        Chain(readings, actions),
        np.random.default_rng(1),
        gains(readings, actions),
    )
    angle, speed = rng.uniform(-1, 1, (2, episodes, actions))
    late, wander = [0 * angle] * DELAY, 0 * angle
    table = np.empty((episodes, rows, readings + actions), np.float32)
    for row in range(rows):
        obs = chain.read(angle, speed) + NOISE * rng.standard_normal((episodes, readings))
        wander = 0.8 * wander + 0.3 * rng.standard_normal(angle.shape)
        late.append(np.clip(obs @ weights + wander, -LIMIT, LIMIT))
        table[:, row] = np.hstack([obs, late[-1]])
        angle, speed = chain.moved(angle, speed, GAIN * late.pop(0), rng)
    names = [*numbered("obs", readings), *numbered("action", actions)]
    folder.mkdir()
    for index, run in enumerate(table):
        frame = pl.DataFrame(run, names, orient="row").insert_column(
            0, pl.Series("time", dt * np.arange(rows))
        )
        frame.write_csv(folder / f"run_{index:04}.csv", float_precision=5)
