import json
import re

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from crossgap.channels import Spec, numbered
from crossgap.errors import CrossgapError
from crossgap.jobs.replay import replay
from crossgap.learn.initial import new_mlp
from crossgap.logs.episode import Episode
from crossgap.logs.write import write_logs
from crossgap.policy.export import export

# A robot of six joints: three values from a gyro, then each joint's angle and speed.
NAMES = ("<script>", "=1+1", "$\\gyro$", *numbered("angle", 6), *numbered("speed", 6))
SPEC = Spec(obs=NAMES, act=numbered("u", 6), dt=0.02)
RNG = np.random.default_rng(0)
MEAN, STD = RNG.normal(size=15), RNG.uniform(0.3, 2, 15)
FIRST, LAST = RNG.normal(size=(15, 32)) / 4, RNG.normal(size=(32, 6)) / 8


def network(normalised):
    return np.tanh(np.tanh(normalised @ FIRST) @ LAST)


def graph(mean=MEAN, std=STD):
    steps = [("Sub", mean), ("Div", std), ("MatMul", FIRST), ("Tanh",), ("MatMul", LAST), ("Tanh",)]
    nodes, weights = [], []
    for index, (kind, *constants) in enumerate(steps):
        weights += [numpy_helper.from_array(np.float32(c), f"w{index}") for c in constants]
        inputs = [f"x{index}", f"w{index}"][: 1 + len(constants)]
        nodes.append(helper.make_node(kind, inputs, [f"x{index + 1}"]))
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, width])]
        for name, width in (("x0", 15), ("x6", 6))
    ]
    return helper.make_model(
        helper.make_graph(nodes, "actor", *ends, weights),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )


@pytest.fixture
def run():
    """Smooth readings as in training, and the actions that a correct runner chose from them."""
    rng = np.random.default_rng(1)
    waves = 2**0.5 * np.sin(np.outer(np.arange(400), rng.uniform(0.05, 0.2, 15)) + rng.random(15))
    return MEAN + STD * waves, network(waves)


@pytest.fixture
def dry_run(tmp_path):
    def start(obs, act, policy=None, **options):
        write_logs(tmp_path / "logs", [Episode(obs, act)], SPEC)
        return replay(
            policy=policy or graph(),
            real=tmp_path / "logs",
            obs=SPEC.obs,
            act=SPEC.act,
            dt=SPEC.dt,
            **options,
        )

    return start


def test_a_correct_run_has_no_problem_and_a_whole_report(dry_run, run, tmp_path):
    result = dry_run(run[0], run[1].round(3), out=tmp_path / "out")

    assert (result.problems, result.matches_log, result.steps) == ([], True, 400)
    assert result.actions[0].largest_jump == pytest.approx(
        np.abs(np.diff(run[1][:, 0])).max(), abs=1e-5
    )
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert report["format"] == 1
    assert report["readings"][0]["trained"] == pytest.approx(
        MEAN[0] + STD[0] * np.array([-4, 4]), rel=1e-4
    )
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page
    with pytest.raises(CrossgapError, match="--overwrite"):
        dry_run(*run, out=tmp_path / "out")


@pytest.mark.parametrize("seed", range(3))
def test_a_wrong_joint_order_is_named(dry_run, run, seed):
    joints = np.random.default_rng(seed).permutation(6)

    cause = dry_run(run[0][:, np.r_[0:3, 3 + joints, 9 + joints]], run[1][:, joints]).cause

    assert cause.kind == "order"
    for logged, true in enumerate(joints):
        for term in ("angle", "speed", "u"):
            assert (f"'{term}.{logged}' → '{term}.{true}'" in cause.text) == (logged != true)


def test_a_graph_without_its_normaliser_is_named(dry_run, run):
    result = dry_run(*run, policy=graph(np.zeros(15), np.ones(15)))

    assert result.cause.kind == "normaliser"
    assert f"(logged {-MEAN[0]:+.3g}) × {1 / STD[0]:.3g}" in result.summary()


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda obs, act: (obs, network(obs)), "normaliser", "without its normaliser"),
        (lambda obs, act: (obs[:, np.r_[1, 0, 2:15]], act), "order", "'=1+1' → '<script>'"),
        (lambda obs, act: (np.roll(obs, -3, axis=1), act), "order", "'speed.3' → '<script>'"),
        (lambda obs, act: (obs, act[:, ::-1]), "action_order", "'u.0' → 'u.5'"),
        (lambda obs, act: (obs, 0.25 * act + 1), "action_scale", "(logged -1) × 4"),
        (lambda obs, act: (obs, act.clip(-0.3, 0.3)), "clipped", "limits"),
        (lambda obs, act: (obs[2:], act[:-2]), "late", "2 step(s) after"),
        (lambda obs, act: (obs * np.r_[57.3, np.ones(14)], act), "scale", "× 0.0175"),
        (
            lambda obs, act: (obs * np.r_[np.ones(14), -1], act),
            "scale",
            "'speed.5' is (logged +0) × -1",
        ),
    ],
)
def test_other_mistakes_are_named(dry_run, run, mistake, kind, words):
    result = dry_run(*mistake(*run))

    assert result.cause.kind == kind
    assert words in result.summary()


@pytest.mark.parametrize(
    "logged",
    [
        lambda obs, act: act + np.random.default_rng(0).normal(scale=0.1, size=act.shape),
        lambda obs, act: -2 * obs[:, 3:9] - 0.1 * obs[:, 9:],
        lambda obs, act: np.zeros_like(act),
    ],
)
def test_noise_or_another_controller_is_given_no_cause(dry_run, run, logged):
    result = dry_run(run[0], logged(*run))

    assert (result.matches_log, result.cause) == (False, None)


def test_readings_outside_training_saturation_and_jumps(dry_run, run, tmp_path):
    obs, _ = run
    write_logs(tmp_path / "sim", [Episode(*run)], SPEC)
    obs = obs.copy()
    obs[:200:2, 4] = 1e3

    result = dry_run(obs, None, sim=tmp_path / "sim")

    assert [reading.outside for reading in result.readings] == [0] * 4 + [0.25] + [0] * 10
    assert result.matches_log is None
    expected = network((obs - MEAN) / STD)
    at_limit = (np.abs(expected) >= 0.98).mean(axis=0)
    jumps = (np.abs(np.diff(expected, axis=0)) > 1).sum(axis=0) / 400
    assert jumps.any()
    assert [action.saturated for action in result.actions] == pytest.approx(at_limit)
    assert [action.jumps for action in result.actions] == pytest.approx(jumps)


def test_a_few_rows_are_given_no_cause(dry_run, run):
    result = dry_run(run[0][:2], run[1][100:102])

    assert (result.matches_log, result.cause) == (False, None)


def test_one_unit_for_all_readings_is_no_missing_normaliser(dry_run, run):
    result = dry_run(10 * (run[0] - MEAN) / STD, run[1], policy=graph(np.zeros(15), np.ones(15)))

    assert result.cause.kind == "scale"


def test_a_wrong_scale_is_named_among_many_readings():
    rng = np.random.default_rng(0)
    network = new_mlp((120, 64, 20), rng)
    obs = rng.normal(size=(300, 120)).astype(np.float32)
    logged = np.c_[obs, network(obs)]
    logged[:, 7] /= 3
    cause = replay(policy=export(network, 120), real=logged, dt=0.02).cause
    assert cause.kind == "scale" and re.search(
        r": the policy's 'obs.7' is \S+ \S+ × 3\. ", cause.text
    )
