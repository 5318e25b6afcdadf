import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import crossgap.tasks
from crossgap.channels import Spec
from crossgap.errors import CrossgapError
from crossgap.policy.export import export
from crossgap.sim.binding import bind
from crossgap.sim.rollout import run_episodes
from crossgap.sim.source import open_env


def constant(action):
    return lambda seeds: lambda obs: np.tile(action, (len(obs), 1))


@pytest.mark.parametrize(
    ("name", "action"), [("Pendulum-v1", [0.7]), ("crossgap/Cutting-v0", [1, 0.01, 900, 900, 900])]
)
def test_a_batch_gives_the_episodes_of_gymnasiums_own_loop(name, action):
    runs = run_episodes(open_env(name).simulator(2), constant(action), seeds=[5, 6, 7])
    env = gym.make(name)
    for seed, run in zip([5, 6, 7], runs, strict=True):
        readings, total, ended = [env.reset(seed=seed)[0]], 0, False
        while not ended:
            obs, reward, terminated, truncated, _ = env.step(np.float32(action))
            readings.append(obs)
            total, ended = total + reward, terminated or truncated
        np.testing.assert_allclose(run.episode.obs[:20], readings[:20], atol=1e-3)
        assert len(run.episode) == len(readings) - 1
        assert run.total_reward == pytest.approx(total, rel=0.01, abs=0.01)


@pytest.mark.filterwarnings("ignore:.*WARN")
@pytest.mark.parametrize("name", ["crossgap/Cutting-v0", "crossgap/CuttingRig-v0"])
def test_the_built_in_tasks_pass_gymnasiums_checker(name):
    env = gym.make(name).unwrapped
    check_env(env)
    assert env.dt == 0.02


def test_environments_are_used_again_but_never_by_two_simulators_at_once():
    made = []
    world = open_env(lambda: made.append(1) or gym.make("Pendulum-v1"))
    first, again = (run_episodes(world.simulator(4), constant([1.0]), range(4)) for _ in range(2))
    assert len(made) == 1 + 4
    assert [run.total_reward for run in first] == [run.total_reward for run in again]
    both = [world.simulator(4) for _ in range(2)]
    for simulator in both:
        simulator.reset(np.arange(4), np.ones(4, bool))
    assert len(made) == 1 + 8


def test_each_episode_draws_its_own_parameters():
    world = open_env("Pendulum-v1", {"g": (5.0, 15.0)})
    runs = run_episodes(world.simulator(4), constant([0.0]), range(24))
    # With no torque, the speed changes by 1.5 g sin θ dt.
    drawn = [
        (obs[1, 2] - obs[0, 2]) / (1.5 * obs[0, 1] * 0.05)
        for obs in (run.episode.obs for run in runs)
    ]
    assert 4.99 < min(drawn) < 7 and 13 < max(drawn) < 15.01
    assert len(np.unique(np.round(drawn, 2))) > 20


def test_channels_are_bound_by_name():
    world, action = open_env("crossgap/Cutting-v0"), np.array([1, 0.01, 300, 900, 1500])
    order = [2, 0, 4, 1, 3]
    named = Spec(obs=("along", "force_z"), act=tuple(world.spec.act[index] for index in order))
    (plain,) = run_episodes(world.simulator(2), constant(action), [0])
    (bound,) = run_episodes(bind(world, Spec(), named).simulator(2), constant(action[order]), [0])
    np.testing.assert_array_equal(bound.episode.obs, plain.episode.obs[:, [10, 8]])


def test_a_policy_of_another_task_does_not_take_the_first_channels():
    trained = open_env("MountainCarContinuous-v0").spec
    with pytest.raises(CrossgapError, match="2 inputs, but the environment has 3"):
        bind(open_env("Pendulum-v1"), trained, trained)


def test_a_factory_in_a_file_can_import_its_neighbours(tmp_path):
    (tmp_path / "neighbouring_name.py").write_text("NAME = 'Pendulum-v1'")
    (tmp_path / "task.py").write_text(
        "import gymnasium\nfrom neighbouring_name import NAME\nmake = lambda: gymnasium.make(NAME)"
    )
    assert open_env(f"{tmp_path}/task.py:make").spec.high == (2.0,)


@pytest.mark.parametrize(
    ("env", "ranges", "cause"),
    [
        ("CartPole-v1", {}, "continuous"),
        ("Pendulm-v1", {}, "Did you mean"),
        ("Pendulum-v1", {"mass": (1, 2)}, "mass"),
        ("missing.py:make", {}, "No such file"),
    ],
)
def test_an_unusable_environment_names_its_cause(env, ranges, cause):
    with pytest.raises(CrossgapError, match=cause):
        open_env(env, ranges)


def test_policies_meet_the_same_episodes_in_an_environment_with_a_generator_of_its_own():
    def make():
        rng = np.random.default_rng(0)
        return gym.wrappers.TransformReward(gym.make("Pendulum-v1"), lambda _: rng.normal())

    policy = export(lambda obs: obs[:, :1], 3)
    first, second = crossgap.evaluate(env=make, policy=[policy, policy], episodes=4).scores
    assert first.returns.tolist() == second.returns.tolist()
