"""A simulated stand-in for a real pendulum, whose speed comes from a noisy tachometer."""

import gymnasium as gym
import numpy as np

ANGLE_NOISE, SPEED_NOISE = 0.02, 0.6  # rad and rad/s


class CheapSensors(gym.ObservationWrapper):
    def observation(self, obs):
        angle = np.arctan2(obs[1], obs[0]) + self.np_random.normal(0, ANGLE_NOISE)
        speed = obs[2] + self.np_random.normal(0, SPEED_NOISE)
        return np.array([np.cos(angle), np.sin(angle), speed], np.float32)


def make():
    return CheapSensors(gym.make("Pendulum-v1"))
