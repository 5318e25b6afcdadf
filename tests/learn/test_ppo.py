import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import crossgap
from crossgap.channels import Spec
from crossgap.learn import ppo
from crossgap.learn.agent import Moments, new_agent
from crossgap.learn.collectors import Experience, compiled_collector, stepping_collector
from crossgap.learn.schedule import Schedule
from crossgap.sim.jax_task import JaxTask, Transition
from crossgap.sim.source import open_env


class Aim(gym.Env):
    """The best action is `goal` plus `bias`. Gymnasium sorts the observation's keys."""

    observation_space = gym.spaces.Dict(
        {"goal": gym.spaces.Box(0, 9, (1,)), "clutter": gym.spaces.Box(-9, 9, (2,))}
    )
    action_space = gym.spaces.Box(0, 10, (1,))

    def __init__(self, bias=0.0):
        self.bias = bias

    def look(self):
        self.goal = self.np_random.uniform(2, 6, 1)
        return {"goal": self.goal, "clutter": self.np_random.normal(size=2)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.look(), {}

    def step(self, action):
        reward = -float(abs(action - self.goal - self.bias)[0])
        return self.look(), reward, True, False, {}


class JaxAim(JaxTask):
    bias: float = 0.0
    spec = Spec(obs=("goal",), act=("aim",), dt=0.1, low=(0.0,), high=(10.0,))

    def reset(self, key):
        goal = jax.random.uniform(key, (1,), minval=2, maxval=6)
        return goal, goal

    def step(self, state, action):
        reward = -jnp.abs(action - state - self.bias)[0]
        return Transition(state, state, reward, jnp.array(True), jnp.array(False))


@pytest.mark.parametrize("env", [Aim, JaxAim])
def test_learns_the_middle_of_a_randomised_parameter(env):
    policy = crossgap.train(env=env, param=["bias=1.5:2.5"], steps=30_000).policy
    goals = np.linspace(2.5, 5.5, 7)
    readings = np.zeros((7, policy.obs_width))
    readings[:, -1] = goals
    assert policy.spec.obs in (("clutter.0", "clutter.1", "goal.0"), ("goal",))
    np.testing.assert_allclose(policy.run([readings])[0][:, 0], goals + 2, atol=0.3)


def test_training_can_end_on_a_count_of_episodes():
    # Each episode is one step, and an update holds 8 × 32 of them.
    curve = ppo.ppo(open_env(JaxAim), 30_000, seed=0, episodes=1000).curve
    assert curve[-1][0] == 1024


def test_advantages_bootstrap_on_truncation_and_not_on_termination():
    ends = jnp.array([[0, 0], [1, 0], [0, 0]], bool)
    rewards = jnp.ones((3, 2))
    experience = Experience(None, None, None, rewards, terminated=ends, truncated=ends[:, ::-1])
    plan = Schedule(2, discount=0.9, trace_decay=0.5)
    found = ppo.advantages(experience, value=2 * rewards, next_value=5 * rewards, plan=plan)
    going_on, stopped, decay = 1 + 5 * 0.9 - 2, 1 - 2, 0.45
    np.testing.assert_allclose(
        found[:, 0], [going_on + decay * stopped, stopped, going_on], rtol=1e-6
    )
    np.testing.assert_allclose(found[:, 1], [going_on * (1 + decay), going_on, going_on], rtol=1e-6)


def test_running_moments_match_those_of_all_rows():
    rows = np.random.default_rng(0).normal(size=(90, 3)).cumsum(axis=0)
    moments = Moments.empty(3).including(rows[:20]).including(rows[20:])
    np.testing.assert_allclose(
        [moments.mean, moments.variance], [rows.mean(0), rows.var(0)], rtol=1e-5
    )


@pytest.mark.parametrize("compiled", [False, True])
def test_the_exploration_has_its_spread_and_memory_across_updates(compiled):
    world, rng = open_env(JaxAim), np.random.default_rng(0)
    plan = Schedule(256, horizon=2, noise_memory=0.7)
    if compiled:
        collect = compiled_collector(world.task, plan, rng)
    else:
        collect = stepping_collector(world.simulator(plan.batch), plan, rng)
    agent = new_agent(world.spec, rng, log_spread=1.0)
    actions = np.concatenate([collect(agent).action for _ in range(20)])[10:]
    assert actions.std() == pytest.approx(np.e, rel=0.05)
    assert np.corrcoef(actions[1:].ravel(), actions[:-1].ravel())[0, 1] == pytest.approx(
        0.7, abs=0.03
    )


def test_settings_reach_the_training_and_the_resolved_job(tmp_path):
    changes = ["batch=4", "horizon=10", "minibatches=2"]
    crossgap.train(env=JaxAim, steps=120, ppo=changes, out=tmp_path / "out")
    curve = crossgap.train(config=tmp_path / "out/job.toml", env=JaxAim).curve
    assert [steps for steps, _ in curve] == [40, 80, 120]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("gamma=0.9", "Choose from: .*discount"),
        ("discount=1.5", "from 0 to 1"),
        ("rate=nan", "from 0 to 1"),
        ("epochs=2.5", "whole number"),
        ("minibatches=7", "do not divide"),
    ],
)
def test_a_bad_setting_is_refused(change, cause):
    with pytest.raises(crossgap.CrossgapError, match=cause):
        crossgap.train(env=JaxAim, ppo=change)
