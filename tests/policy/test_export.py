import equinox as eqx
import jax.numpy as jnp
import numpy as np
import onnx
import pytest

from crossgap.channels import Spec
from crossgap.errors import CrossgapError
from crossgap.learn.initial import new_mlp
from crossgap.policy.export import check_export, export
from crossgap.policy.join import prepend
from crossgap.policy.load import load_policy
from crossgap.policy.mlp import ACTIVATIONS, Activation, Clip, Mlp, Rescale
from crossgap.policy.read_mlp import read_mlp

INF = float("inf")


def smoothed(obs, state):
    mean = 0.5 * state + 0.5 * obs
    return mean, mean


@pytest.fixture(scope="module")
def mlp():
    return new_mlp([6, 16, 3], np.random.default_rng(0))


@pytest.fixture(scope="module")
def policy(mlp):
    return export(mlp, 6)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_an_exported_mlp_reads_back_as_it_was(activation, capfd):
    first, _, last = new_mlp([6, 16, 3], np.random.default_rng(0)).layers
    first = eqx.tree_at(lambda dense: dense.bias, first, jnp.linspace(-1, 1, 16))
    normaliser = Rescale(jnp.arange(6.0), jnp.full(6, 0.5))
    limits = Clip(jnp.array([-1, -INF, 0]), jnp.array([1, 0.5, INF]))
    mlp = Mlp((normaliser, first, Activation(activation), last, limits))

    assert eqx.tree_equal(read_mlp(export(mlp, 6)), mlp)
    assert capfd.readouterr() == ("", "")


def test_memory_is_checked_over_whole_episodes(episodes):
    policy = export(smoothed, 6, 6)

    assert check_export(policy, smoothed, episodes) < 1e-6
    with pytest.raises(CrossgapError, match="differs from its source"):
        check_export(policy, lambda obs, state: (smoothed(obs, state)[0], obs), episodes)


def test_the_check_is_relative_to_the_action_range(policy, episodes):
    wide = policy.with_spec(Spec(low=(-100,) * 3, high=(100,) * 3))

    def shifted(obs, state):
        return policy.step(obs, state)[0] + 1e-3, state

    assert check_export(wide, shifted, episodes) == pytest.approx(1e-3 / 200, rel=0.01)
    with pytest.raises(CrossgapError):
        check_export(policy, shifted, episodes)


def test_the_check_sees_rows_that_mix_and_actions_that_are_nan(episodes):
    with pytest.raises(CrossgapError):
        check_export(export(lambda x: x + 0.1 * x.sum(0), 6), lambda x, s: (1.1 * x, s), episodes)
    with pytest.raises(CrossgapError):
        check_export(export(lambda x: jnp.sqrt(x) ** 2, 6), lambda x, s: (x, s), episodes)


def test_limits_clip_once_survive_saving_and_can_be_changed(mlp, policy, episodes, tmp_path):
    spec = Spec(act=("a", "b", "c"), dt=0.02, low=(-0.25, -INF, 0.0), high=(0.25, 0.0, INF))
    obs = np.concatenate(episodes)

    limited = policy.with_spec(spec)
    limited.save(tmp_path / "policy.onnx")
    loaded = load_policy(tmp_path / "policy.onnx")

    onnx.checker.check_model(limited.model, full_check=True)
    assert limited.with_spec(spec).model == limited.model
    assert loaded.spec == spec
    for kept in (loaded, limited.with_spec(Spec(dt=0.01))):
        np.testing.assert_allclose(
            kept.run([obs])[0], np.clip(mlp(obs), spec.low, spec.high), atol=1e-6
        )
    for before in (limited, loaded):
        widened = before.with_spec(Spec(low=(-9,) * 3, high=(9,) * 3))
        np.testing.assert_allclose(widened.run([obs])[0], mlp(obs), atol=1e-6)


@pytest.mark.parametrize(
    "spec",
    [
        Spec(obs=("a",)),
        Spec(act=("u",)),
        Spec(low=(0,), high=(1,)),
        Spec(low=(1,) * 3, high=(0,) * 3),
    ],
)
def test_a_spec_that_does_not_fit(policy, spec):
    with pytest.raises(CrossgapError, match="The policy"):
        policy.with_spec(spec)


@pytest.mark.parametrize("front_remembers", [False, True])
@pytest.mark.parametrize("expert_remembers", [False, True])
def test_prepend_is_one_after_the_other(policy, episodes, front_remembers, expert_remembers):
    front = export(smoothed, 6, 6) if front_remembers else export(jnp.tanh, 6)
    expert = export(lambda x, s: (x[:, :2] - s, x[:, 2:4]), 6, 2) if expert_remembers else policy
    expert = expert.with_spec(Spec(dt=0.5))

    joined = prepend(front, expert)

    onnx.checker.check_model(joined.model, full_check=True)
    assert (joined.state_width, joined.spec.dt) == (front.state_width + expert.state_width, 0.5)
    expected = expert.run(front.run(episodes))
    np.testing.assert_allclose(np.vstack(joined.run(episodes)), np.vstack(expected), atol=1e-6)
