import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from crossgap.errors import CrossgapError
from crossgap.policy.load import load_policy
from crossgap.policy.read_mlp import read_mlp
from crossgap.policy.sb3 import from_sb3

sb3 = pytest.importorskip("stable_baselines3")

FLAT = spaces.Box(-5, 9, (6,))
KEYED = spaces.Dict(speed=spaces.Box(0, 9, (2, 2)), goal=spaces.Box(-9, 1, (2,), np.float64))
LIMITED = spaces.Box(np.float32([-0.001, 0]), np.float32([0.001, 50]))
OBS = np.random.default_rng(0).normal(scale=20, size=(64, 6)).astype(np.float32)


class Noise(gymnasium.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space
        observation_space.seed(0)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


def build(algorithm, space, actions=LIMITED, normalise=None, **options):
    env = sb3.common.vec_env.DummyVecEnv([lambda: Noise(space, actions)])
    if normalise is not None:
        env = sb3.common.vec_env.VecNormalize(env, **normalise)
        env.reset()
        for _ in range(20):
            env.step(np.zeros((1, 2)))
    if algorithm != "PPO":
        options["buffer_size"] = 10
    kind = "MultiInputPolicy" if space is KEYED else "MlpPolicy"
    return getattr(sb3, algorithm)(kind, env, seed=0, **options), env


def in_space(space, obs):
    keyed = {"goal": obs[:, :2], "speed": obs[:, 2:].reshape(-1, 2, 2)}
    return {key: keyed[key] for key in space} if space is KEYED else obs


@pytest.mark.parametrize(
    ("algorithm", "space", "normalise", "options"),
    [
        ("PPO", FLAT, {}, {}),
        ("PPO", FLAT, None, {"use_sde": True, "policy_kwargs": {"squash_output": True}}),
        ("SAC", KEYED, {"norm_obs_keys": ["speed"], "clip_obs": 3}, {}),
        ("TD3", FLAT, {"norm_obs": False}, {}),
    ],
)
def test_a_live_model_matches_predict(algorithm, space, normalise, options):
    model, env = build(algorithm, space, normalise=normalise, **options)

    policy = from_sb3(model)

    readings = in_space(space, OBS)
    readings = readings if normalise is None else env.normalize_obs(readings)
    expected = model.predict(readings, deterministic=True)[0]
    flat = (
        np.hstack([v.reshape(64, -1) for v in in_space(space, OBS).values()])
        if space is KEYED
        else OBS
    )
    assert (np.abs(policy.run([flat])[0] - expected) / (LIMITED.high - LIMITED.low)).max() < 1e-5
    assert policy.spec.high == tuple(LIMITED.high)
    assert {name[:-2] for name in policy.spec.obs} == (set(space) if space is KEYED else set())
    assert read_mlp(policy) is not None


def test_ppo_exported_by_the_documented_recipe(torch, to_onnx, module):
    model, _ = build("PPO", FLAT, spaces.Box(-9, 9, (2,)))
    net = module(lambda obs: model.policy(obs, deterministic=True), model.policy)

    policy = load_policy(to_onnx(net, torch.randn(1, 6), opset_version=17, input_names=["input"]))

    expected = model.predict(OBS, deterministic=True)[0]
    np.testing.assert_allclose(policy.run([OBS])[0], expected, atol=1e-7)
    np.testing.assert_allclose(read_mlp(policy)(OBS), expected, atol=1e-7)


def test_sac_exported_with_an_input_per_key(torch, to_onnx, module):
    model, _ = build("SAC", KEYED, spaces.Box(-1, 1, (2,)))
    net = module(
        lambda goal, speed: model.actor({"goal": goal, "speed": speed}, deterministic=True),
        model.actor,
    )
    example = torch.zeros(1, 2), torch.zeros(1, 2, 2)

    policy = load_policy(to_onnx(net, *example, opset_version=17, input_names=["goal", "speed"]))

    assert policy.spec.obs[1:3] == ("goal.1", "speed.0")
    expected = model.predict(in_space(KEYED, OBS), deterministic=True)[0]
    np.testing.assert_allclose(policy.run([OBS])[0], expected, atol=1e-5)
    np.testing.assert_allclose(read_mlp(policy)(OBS), expected, atol=1e-5)


def test_a_reading_that_never_moved_in_training():
    model, env = build("SAC", FLAT, normalise={})
    env.obs_rms.mean[0], env.obs_rms.var[0] = 4.2, 0.0
    obs = np.float32([[4.2, 0, 0, 0, 0, 0]])

    expected = model.predict(env.normalize_obs(obs), deterministic=True)[0]

    np.testing.assert_allclose(from_sb3(model).run([obs])[0], expected, rtol=1e-6, atol=1e-9)


def test_discrete_actions_are_refused():
    with pytest.raises(CrossgapError, match="Box"):
        from_sb3(build("PPO", FLAT, spaces.Discrete(2))[0])
