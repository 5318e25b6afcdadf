import ast
import dataclasses
import json

import numpy as np
import pytest

import crossgap
from crossgap.jobs.inputs import gather
from crossgap.jobs.posing import pose
from crossgap.logs.episode import Episode
from crossgap.twin import building, shortlist, wording
from crossgap.twin.sampling import dropouts


def noisy(readings, rng):
    return readings[-1] + [0.01, 0.05] * rng.normal(size=2)


@pytest.fixture(scope="module")
def diagnosis(cart, tmp_path_factory):
    robot = cart.Faulty(2.5, 0.75, sensor=lambda *given: noisy(*given) + np.array([0, 0.3]))
    out = tmp_path_factory.mktemp("diagnose") / "out"
    return crossgap.diagnose(
        real=cart.logs(robot), env=cart.Cart, policy=cart.controller(), out=out
    )


@pytest.fixture(scope="module")
def fitted(cart, diagnosis):
    """Fits other logs with the predictor that is already trained."""
    inputs = gather(policy=cart.controller(), real=cart.logs(cart.Faulty(), 2), env=cart.Cart)
    problem, model = pose(inputs, 0), diagnosis.built.twin.scorer.model
    simulated = building._simulated(problem, problem.expert)

    def fit(runs):
        real = [Episode(run[:, :4], run[:, 4:]) for run in runs]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(building, "learn_dynamics", lambda *_: model)
            patch.setattr(building, "_simulated", lambda *_: simulated)
            posed = dataclasses.replace(problem, real=real, retimed=real)
            return building.build(posed, np.random.default_rng(0))

    return fit


def effects(built):
    return {effect[:2]: effect for effect in wording.effects_of(wording.findings(built))}


def test_planted_effects_are_found_within_their_intervals_and_no_others(diagnosis):
    truth = {
        ("action_delay", "force"): 0.125,
        ("action_gain", "force"): 0.75,
        ("sensor_bias", "<b>speed"): 0.3,
        ("sensor_noise", "x"): 0.01,
        ("sensor_noise", "<b>speed"): 0.05,
    }
    found = effects(diagnosis.built)
    assert found.keys() == truth.keys()
    for key, value in truth.items():
        assert found[key].low < value < found[key].high
        assert found[key].high - found[key].low < 0.4 * value


def test_the_screen_for_wide_robots_has_exact_slopes_and_keeps_the_best(diagnosis, monkeypatch):
    scorer, trial = diagnosis.built.twin.scorer, diagnosis.built.twin.before
    slopes, gradient = scorer.slopes(trial), trial.white.gradient(scorer.segments)
    probes = [(term, 1.0) for term in scorer.scales.named_terms()]
    np.testing.assert_allclose(
        [np.vdot(move, gradient) for move in scorer.moves(trial, slopes, probes)],
        (scorer.changes(trial, slopes, probes) * trial.white.innovation).sum(axis=(1, 2)),
        rtol=1e-2,
        atol=0.1,
    )
    (whole,) = shortlist.shortlist(scorer, trial, slopes, 1, ())
    monkeypatch.setattr(shortlist, "MOST_VALUES", 0)
    monkeypatch.setattr(shortlist, "FEWEST_PROBES", 10)
    assert shortlist.shortlist(scorer, trial, slopes, 1, ())[0][0] == whole[0]


def test_the_report_ranks_by_cost_and_keeps_names_as_text(diagnosis):
    assert diagnosis.found[0].kind == next(iter(diagnosis.costs)) != "sensor_noise"
    assert "Commands to 'force' take effect 12" in diagnosis.summary()
    report = json.loads((diagnosis.out / "report.json").read_text())
    assert report["costs"]["sensor_noise"]["mean"] < report["costs"]["action_delay"]["low"]
    page = (diagnosis.out / "report.html").read_text()
    assert "&lt;b&gt;speed" in page and "<b>" not in page and "data:image/png" in page
    low, high = ast.literal_eval(diagnosis.ranges.partition("= ")[2])["action_delay", "force"]
    assert 0.09 < low < 0.125 < high < 0.16


@pytest.mark.parametrize(("seed", "excitation"), [(0, 0), (1, 0.3), (2, 1), (3, 4)])
def test_logs_of_the_simulator_itself_show_nothing(cart, fitted, seed, excitation):
    built = fitted(cart.logs(cart.Faulty(), excitation=excitation, seed=seed))
    assert not built.twin.gap and not built.objections


def filtered(readings, rng):
    weights = 0.5 ** np.arange(len(readings))[::-1]
    weights[0] *= 2
    return [readings[-1][0], weights @ np.array(readings)[:, 1] / 2]


def humming(readings, rng):
    return noisy(readings, rng) + np.array([0, 0.3 * np.sin(2 * np.pi * 0.31 * len(readings))])


def dropping(readings, rng):
    if len(readings) > 1 and rng.random() < 0.2:
        readings[-1] = readings[-2]
    return readings[-1]


SENSORS = {
    ("sensor_gain", "<b>speed"): (lambda r, rng: noisy(r, rng) * [1, 1.3], 1.3),
    ("sensor_delay", "x"): (lambda r, rng: [r[max(len(r) - 3, 0)][0], r[-1][1]], 0.1),
    ("sensor_lag", "<b>speed"): (filtered, 0.05 / np.log(2)),
    ("sensor_hum", "<b>speed"): (humming, 0.3),
    ("sensor_quantisation", "x"): (lambda r, rng: [np.round(r[-1][0] * 40) / 40, r[-1][1]], 0.025),
    ("sensor_dropout", "x"): (dropping, 0.2),
}


@pytest.mark.parametrize("key", SENSORS, ids=lambda key: key[0])
def test_each_fault_of_a_sensor_is_named_and_sized(cart, fitted, key):
    sensor, size = SENSORS[key]
    found = effects(fitted(cart.logs(cart.Faulty(sensor=sensor))))
    assert found[key].value == pytest.approx(size, rel=0.15)
    assert {kind for kind, _ in found} <= {key[0], "sensor_noise"}


def test_coloured_noise_is_told_from_white(cart, fitted):
    drift = [0.0]

    def drifting(readings, rng):
        drift[0] = 0.8 * drift[0] + 0.6 * rng.normal()
        return readings[-1] + np.array([0, 0.2 * drift[0]])

    twin = fitted(cart.logs(cart.Faulty(sensor=drifting))).twin
    assert [term.kind for term in twin.gap] == ["sensor_drift"]
    assert twin.noise.sensor_drift[1] == pytest.approx(0.2, rel=0.25)
    assert twin.noise.drift_memory[1] == pytest.approx(0.8, abs=0.1)


def test_on_a_spring_an_offset_cannot_be_told_from_a_bias(cart, fitted):
    built = fitted(cart.logs(cart.Faulty(offset=1.0, sensor=noisy), share=0.3))
    (rival,) = built.twin.rivals
    assert {rival.term.kind, rival.instead.kind} == {"action_offset", "sensor_bias"}
    assert "cannot tell" in wording.ambiguities(built)[0]


def test_a_stiffer_spring_is_taken_up_by_the_residual(cart, fitted):
    twin = fitted(cart.logs(cart.Faulty(spring=5.0, sensor=noisy))).twin
    assert twin.after.settings.push[0, 0] == pytest.approx(-3, rel=0.1)


def test_a_robot_at_rest_and_another_task_are_objected_to(cart, fitted):
    resting = cart.logs(cart.Faulty(sensor=noisy), excitation=0, share=0)
    assert "too little excitation" in fitted(resting).objections[0]
    rng = np.random.default_rng(0)
    unrelated = [np.c_[run[:, :4], rng.permutation(run[:, 4])] for run in cart.logs(cart.Faulty())]
    assert "No twin of this simulator" in fitted(unrelated).objections[0]


def test_named_parameters_are_fitted_without_a_policy(cart, monkeypatch):
    monkeypatch.setattr("crossgap.twin.dynamics.FOR_PARAMETERS", 1)
    real = cart.logs(cart.Faulty(delay=1, mass=1.4, sensor=noisy))
    result = crossgap.diagnose(real=real, env=cart.Cart, param=["spring=0:6", "mass=0.5:2"])
    for name, value in {"spring": 2.0, "mass": 1.4}.items():
        assert result.parameters[name].low < value < result.parameters[name].high
    assert [e.channel for e in result.effects if e.kind == "parameter"] == ["mass"]
    assert not result.costs


def test_logs_without_actions_get_a_clear_error(cart):
    real = [run[:, :4] for run in cart.logs(cart.Faulty(), 3)]
    with pytest.raises(crossgap.CrossgapError, match="hold no actions"):
        crossgap.diagnose(real=real, env=cart.Cart)


def test_a_joint_that_sticks_has_lost_no_samples():
    swing = np.sin(np.arange(2000) / 20)[:, None]
    sticking, sensors = np.clip(swing, -0.999, 0.999) ** 3 * (np.abs(swing) > 0.2), np.ones(1, bool)
    assert (np.diff(sticking, axis=0) == 0).mean() > 0.1
    assert not dropouts([Episode(sticking)], [Episode(swing)], sensors)[0].any()
