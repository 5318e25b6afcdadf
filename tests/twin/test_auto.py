import functools
import json

import gymnasium as gym
import numpy as np
import onnx
import onnxruntime
import pytest

import crossgap
from crossgap.policy.load import load_policy
from crossgap.runtime import Controller
from crossgap.translate import rehearsal


@pytest.fixture(scope="module", autouse=True)
def short_lessons():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("crossgap.twin.dynamics.STEPS", 3000)
        patch.setattr("crossgap.learn.dagger.ROUNDS", 3)
        patch.setattr("crossgap.learn.trimming.STEPS", 100_000)
        yield


@pytest.fixture(scope="module")
def robot(cart):
    def sensor(readings, rng):
        return readings[-1] + [0.01, 0.05] * rng.normal(size=2)

    return functools.partial(cart.Faulty, delay=4, gain=0.9, sensor=sensor)


@pytest.fixture(scope="module")
def adapt(cart, robot):
    given = {"policy": cart.controller(), "real": cart.logs(robot()), "env": cart.Cart}
    return functools.partial(crossgap.adapt, **given)


@pytest.fixture(scope="module")
def result(adapt, tmp_path_factory):
    return adapt(out=tmp_path_factory.mktemp("auto") / "out")


def mean_return(env, policy):
    return crossgap.evaluate(env=env, policy=policy, episodes=64, seed=9).scores[0].returns.mean()


def closed(cart, robot, policy, expert=None):
    """The share of the way from the expert on the robot to the expert in its simulator."""
    expert = expert or cart.controller()
    before, ideal = mean_return(robot, expert), mean_return(cart.Cart, expert)
    assert before < 2 * ideal
    return (mean_return(robot, policy) - before) / (ideal - before)


@pytest.mark.parametrize("method", ["gp", "style"])
def test_a_translator_rehearses_in_the_simulator_and_calms_a_noisy_loop(cart, method, monkeypatch):
    def robot():
        return cart.Faulty(
            sensor=lambda readings, rng: readings[-1] + [0.2, 0] * rng.normal(size=2)
        )

    rounds = []

    def rehearsed(*given):
        rounds.append(rehearsal.rehearsed(*given))
        return rounds[-1]

    monkeypatch.setattr("crossgap.translate.teaching.rehearsed", rehearsed)
    result = crossgap.adapt(
        policy=cart.controller(), real=cart.logs(robot()), env=cart.Cart, method=method
    )
    seen, clean, _ = rounds[-1]
    white = np.diff(seen - clean, axis=1).std(axis=(0, 1)) / 2**0.5
    assert len(rounds) == 2 and white[0] == pytest.approx(0.2, rel=0.25) and not white[2:].any()
    runs = [run[:, :4] for run in cart.logs(robot(), 4, seed=1)]
    before, after = (
        np.diff(policy.run(runs), axis=1).std() for policy in (result.problem.expert, result.policy)
    )
    assert after < 0.6 * before


def test_the_written_policy_copes_with_a_late_motor(cart, robot, result):
    assert closed(cart, robot, result.out / "policy.onnx") > 0.8
    controller, readings = Controller(result.out / "policy.onnx"), cart.logs(robot(), 1)[0][:, :4]
    np.testing.assert_allclose(
        [controller.step(row) for row in readings], result.policy.run([readings])[0], atol=1e-3
    )


def test_the_verdict_compares_both_policies(cart, result):
    report = json.loads((result.out / "report.json").read_text())
    assert (report["method"], report["changed"], report["chosen"]) == ("auto", True, "twin")
    delay = next(effect for effect in report["effects"] if effect["kind"] == "action_delay")
    assert (delay["value"], delay["unit"]) == (pytest.approx(0.2, abs=0.01), "s")
    expert, student = report["in_twin"].values()
    assert student["return"]["low"] > expert["return"]["high"]
    assert student["peaks"].keys() == {*cart.names, "force"}
    assert student["jerk"] > 0 == student["early_terminations"]["mean"]
    page = (result.out / "report.html").read_text()
    assert "Peak of &lt;b&gt;speed" in page and "<b>" not in page


def test_the_same_seed_writes_the_same_bytes(adapt, monkeypatch):
    for name in ("twin.dynamics.STEPS", "learn.compensating.STEPS", "learn.trimming.STEPS"):
        monkeypatch.setattr(f"crossgap.{name}", 1000)
    monkeypatch.setattr("crossgap.learn.dagger.ROUNDS", 1)
    first, again = adapt(seed=3), adapt(seed=3)
    assert first.changed and first.model.SerializeToString() == again.model.SerializeToString()


def test_the_previous_action_is_rebuilt_from_the_students_own(cart, robot, result):
    readings = cart.logs(robot(), 1)[0][:, :4]
    ours, other = result.policy.run([readings, readings * [1, 1, 1, -3]])
    np.testing.assert_array_equal(ours, other)


def test_a_recurrent_expert_is_adapted_within_a_bound(cart, robot, adapt):
    expert = cart.controller(recurrent=True)
    result = adapt(policy=expert, max_change=6)
    assert closed(cart, robot, result.policy, expert) > 0.5
    readings = list(np.random.default_rng(0).normal(size=(8, 50, 4)))
    usual = np.clip(load_policy(expert).run(readings), -10, 10)
    assert np.abs(result.policy.run(readings) - usual).max() == pytest.approx(6, abs=1e-4)


def test_a_drop_in_has_no_state_and_the_verdict_says_its_cost(cart, adapt, tmp_path):
    onnx.save(cart.controller(), tmp_path / "expert.onnx")
    robot = functools.partial(cart.Faulty, sensor=lambda readings, _: readings[-1] + [0, 1.0])
    result = adapt(policy=tmp_path / "expert.onnx", real=cart.logs(robot()), drop_in=True)
    session = onnxruntime.InferenceSession(result.model.SerializeToString())
    assert [one.name for one in session.get_inputs() + session.get_outputs()] == ["input", "output"]
    assert closed(cart, robot, result.model) > 0.9
    assert "With memory" in result.summary()


def test_broad_logs_stand_in_for_the_simulator(cart, robot, adapt, tmp_path):
    crossgap.collect(env=cart.Cart, policy=cart.controller(), episodes=300, out=tmp_path / "sim")
    result = adapt(env=None, sim=tmp_path / "sim")
    assert closed(cart, robot, result.policy) > 0.75
    assert result.figures()["rests_on"] == "stand-in"


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [({"excitation": 0.1}, "cover only"), ({"excitation": 3, "share": -0.2}, "does not reproduce")],
    ids=["narrow", "another policy's"],
)
def test_poor_simulated_logs_leave_the_expert_and_say_what_to_record(cart, adapt, behaviour, cause):
    sim = cart.logs(cart.Faulty(), 60, **behaviour)
    result = adapt(env=None, sim=sim, obs=cart.names, act="force", dt=cart.dt)
    assert not result.changed and not result.effects
    assert cause in result.summary() and "crossgap collect" in result.summary()


def test_a_gap_is_not_harmless_just_because_random_actions_are_ruinous(
    cart, robot, adapt, monkeypatch
):
    def ruinous():
        return gym.wrappers.TransformReward(
            cart.Cart(), lambda reward: reward - 1e6 * (reward < -3)
        )

    taught = []
    monkeypatch.setattr(
        "crossgap.twin.method._student", lambda built, *_: taught.append(1) or built.expert
    )
    result = adapt(env=ruinous, real=cart.logs(cart.Faulty(delay=3)))
    assert taught and "costs it little" not in result.summary()


def test_a_harmless_gap_is_reported_and_leaves_the_expert(cart, adapt):
    robot = cart.Faulty(sensor=lambda readings, rng: readings[-1] + [0, 0.03] * rng.normal(size=2))
    result = adapt(real=cart.logs(robot))
    assert not result.changed and "costs it little" in result.summary()
    assert [effect.kind for effect in result.effects] == ["sensor_noise"]


@pytest.mark.parametrize(
    ("given", "cause"), [("1,2", "has 2 values"), ("-1", "0 or more"), ("lots", "0 or more")]
)
def test_a_bad_bound_is_refused(adapt, given, cause):
    with pytest.raises(crossgap.CrossgapError, match=cause):
        adapt(max_change=given)
