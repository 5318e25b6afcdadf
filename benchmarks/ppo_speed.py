"""PPO to a return of −200 on Pendulum, against tuned Stable-Baselines3.

    python benchmarks/ppo_speed.py [--seeds 5]

For each seed, a side's time is that of its shortest run that gets there, over 100 fixed episodes
without noise. Scoring is not timed. Both sides were tuned on Pendulum, ours on other seeds, and
`defaults_s` is ours with no tuning. `compile_s` is what a process's first run adds, and `cached_s`
is the same when its programs are kept on disk.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from crossgap.channels import Spec
from crossgap.learn.ppo import ppo
from crossgap.learn.schedule import schedule_for
from crossgap.sim.jax_task import JaxTask, Transition
from crossgap.sim.rollout import following_network, run_episodes
from crossgap.sim.source import open_env

GOAL = -200
BUDGETS = [round(4096 * 1.25**power) for power in range(23)]
OURS = dict(horizon=64, epochs=10, minibatches=8, rate=3.7e-3, discount=0.975, trace_decay=0.93)
OURS |= dict(ratio_clip=0.09, log_spread=1.45, noise_memory=0.83)
# The best of about forty settings, by their number of environments. Each is timed, since any of
# them can stall on a seed, and the fastest counts.
SHARED = dict(n_steps=64, learning_rate=3e-3, gamma=0.95, use_sde=True, sde_sample_freq=8)
THEIRS = [
    (16, SHARED | dict(batch_size=256)),
    (16, SHARED | dict(batch_size=256, gamma=0.97)),
    (16, SHARED | dict(batch_size=256, learning_rate=5e-3)),
    (32, SHARED | dict(batch_size=512)),
    (32, SHARED | dict(batch_size=512, sde_sample_freq=4)),
]
PEERS_PATIENCE = 80_000  # steps


class Pendulum(JaxTask):
    """Gymnasium's Pendulum-v1."""

    @property
    def spec(self):
        return Spec(("cos", "sin", "speed"), ("torque",), 0.05, (-2.0,), (2.0,))

    def reset(self, key):
        angle, speed = jax.random.uniform(key, (2,), minval=-1) * np.array([np.pi, 1])
        return (angle, speed, 0), jnp.array([jnp.cos(angle), jnp.sin(angle), speed])

    def step(self, state, action):
        (angle, speed, steps), torque = state, action[0]
        cost = ((angle + np.pi) % (2 * np.pi) - np.pi) ** 2 + 0.1 * speed**2 + 0.001 * torque**2
        speed = jnp.clip(speed + 0.05 * (15 * jnp.sin(angle) + 3 * torque), -8, 8)
        angle += 0.05 * speed
        obs = jnp.array([jnp.cos(angle), jnp.sin(angle), speed])
        return Transition((angle, speed, steps + 1), obs, -cost, jnp.array(False), steps >= 199)


TASKS = {"ppo_jax": Pendulum(), "ppo_gymnasium": "Pendulum-v1"}


def reaches(behaviour):
    runs = run_episodes(open_env(Pendulum()).simulator(100), behaviour, range(100))
    return np.mean([run.total_reward for run in runs]) >= GOAL


def timed(world, steps, seed, settings):
    start = time.perf_counter()
    agent = jax.block_until_ready(ppo(world, steps, seed, plan=schedule_for(steps, settings)).agent)
    return time.perf_counter() - start, agent


def ours(world, seed, settings):
    """Seconds with its programs compiled, and the steps."""
    timed(world, 1, seed, settings)
    for steps in BUDGETS:
        seconds, agent = timed(world, steps, seed, settings)
        if reaches(following_network(agent.policy)):
            return seconds, steps
    raise SystemExit(f"With seed {seed}, crossgap did not reach {GOAL}.")


def first_run(name, cache):
    """In a fresh process, with the command line's cache."""
    code = (
        "from crossgap.work.compiled import keep_compiled; keep_compiled(); "
        f"from ppo_speed import *; print(timed(open_env(TASKS[{name!r}]), 1, 0, OURS)[0])"
    )
    command, settings = [sys.executable, "-c", code], os.environ | {"XDG_CACHE_HOME": cache}
    return float(subprocess.check_output(command, cwd=Path(__file__).parent, env=settings))


def theirs(seed, environments, settings):
    torch.set_num_threads(1)  # faster than two, for networks this small
    start = time.perf_counter()
    env = VecNormalize(make_vec_env("Pendulum-v1", environments, seed), gamma=settings["gamma"])
    model, seconds = PPO("MlpPolicy", env, seed=seed, **settings), 0
    for steps in (one for one in BUDGETS if one <= PEERS_PATIENCE):
        model.learn(steps - model.num_timesteps, reset_num_timesteps=False)
        seconds += time.perf_counter() - start
        if reaches(
            lambda _: lambda obs: model.predict(env.normalize_obs(obs), deterministic=True)[0]
        ):
            return seconds, model.num_timesteps
        start = time.perf_counter()
    return np.inf, np.inf


def rows(seeds=5):
    peer, peer_steps = min(
        np.mean([theirs(seed, *one) for seed in range(seeds)], axis=0).tolist() for one in THEIRS
    )
    if np.isinf(peer):
        raise SystemExit(f"No setting of the peer reached {GOAL} on every seed.")
    for name, task in TASKS.items():
        (seconds, steps), (untuned, _) = (
            np.mean([ours(open_env(task), seed, settings) for seed in range(seeds)], axis=0)
            for settings in (OURS, {})
        )
        with tempfile.TemporaryDirectory() as cache:
            more = {key: first_run(name, cache) for key in ("compile_s", "cached_s")}
        more |= dict(defaults_s=untuned, steps=steps, peer_steps=peer_steps)
        yield dict(name=name, ours_s=seconds, peer="Stable-Baselines3", peer_s=peer, **more)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=5)
    print(*rows(parser.parse_args().seeds), sep="\n")
