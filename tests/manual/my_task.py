"""The environment that the manual calls my_task.py: a block that slides."""

import gymnasium as gym
import numpy as np

from crossgap.channels import Spec

SPEC = Spec(("q", "dq"), ("torque",), 0.05, (-10.0,), (10.0,))


class Block(gym.Env):
    action_space = gym.spaces.Box(-10.0, 10.0, (1,))
    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, friction=0.2, noise=0.0):
        self.friction, self.noise, self.metadata = friction, noise, {"channels": SPEC}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        (self.q, self.dq), self.steps = self.np_random.uniform(-1, 1, 2).tolist(), 0
        return self.read(), {}

    def step(self, action):
        self.dq += SPEC.dt * (float(action[0]) - self.friction * self.dq)
        self.q += SPEC.dt * self.dq
        self.steps += 1
        return self.read(), -abs(self.q), False, self.steps == 40, {}

    def read(self):
        return np.float32([self.q + (self.noise and self.np_random.normal(0, self.noise)), self.dq])


make = Block
