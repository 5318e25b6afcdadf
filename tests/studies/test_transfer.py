"""The study's wiring, on a toy robot whose returns can be worked out by hand."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from onnx import TensorProto, helper, numpy_helper

import crossgap
from crossgap.cli.main import main
from crossgap.studies.transfer import attempts, run
from crossgap.studies.transfer.baselines import Baselines
from crossgap.studies.transfer.tasks import Task
from crossgap.tasks.transfer.faults import Motors
from crossgap.tasks.transfer.targets import Pair
from crossgap.work import parallel


class Pushing(gym.Env):
    """Reads 1, and is paid the action that arrives, for four steps."""

    dt = 0.5
    action_space = gym.spaces.Box(-4, 4, (1,))
    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.ones(1, np.float32), float(action[0]), False, self.steps == 4, {}


def write_policy(path, push):
    ends = [[helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, 1])] for n in ("obs", "out")]
    weight = numpy_helper.from_array(np.full((1, 1), push, np.float32), "weight")
    node = helper.make_node("MatMul", ["obs", "weight"], ["out"])
    graph = helper.make_graph([node], "push", *ends, [weight])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    path.write_bytes(model.SerializeToString())
    return path


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Two of four pushes arrive, so the expert earns 2, its ceiling 4, and a push of p earns 2p."""
    pair = Pair(Pushing, Pushing, Motors(delay=1.0))
    task = Task("toy", pair, can_fall=True, published=write_policy(tmp_path / "expert.onnx", 1))
    made = []

    def adapt(*, policy, real, method, seed, out, env=None, sim=None):
        episodes = len(list(real.glob("*.csv")))
        made.append((method, seed, episodes, env is not None, sim is not None))
        if method == "style":
            raise crossgap.CrossgapError(f"{real} is too short.")
        out.mkdir()
        push = 0.5 if sim else 1.25 if method == "twin" else (1.5, 1.75, 3)[seed]
        write_policy(out / "policy.onnx", push)
        candidates = ["twin", "style"] if seed == 1 else ["twin"]
        figures = {"changed": True, "effects": [{"kind": "action_delay"}], "candidates": candidates}
        return SimpleNamespace(figures=lambda: figures)

    monkeypatch.setattr(attempts, "adapt", adapt)
    monkeypatch.setattr(attempts, "SIMULATED_ROWS", 40)
    monkeypatch.setattr(run, "find_tasks", lambda *_: [task])
    monkeypatch.setattr(run, "CURVE_TASKS", ["toy"])
    monkeypatch.setattr(Baselines, "train_wide", lambda base, _: base.expert())
    monkeypatch.setattr(parallel, "_cores", lambda: [0])
    monkeypatch.chdir(tmp_path)
    return made


def test_the_study_scores_every_row_and_resumes(calls):
    assert main(["study", "transfer", "--out", "result"]) == 0
    trials = pl.read_csv("result/trials.csv")

    def column(row, name):
        return trials.filter(row=row).sort("episodes", "seed")[name].to_list()

    assert column("expert", "return") == [2] and column("oracle", "return") == [4]
    assert column("auto", "gap_closed") == [0.5, 0.5, 0.5, 0.75, 1, 0.5]
    assert column("auto", "minutes") == pytest.approx(np.array([2, 5, 20, 20, 20, 60]) / 30)
    # The twin is fitted again only where auto also tried a translator.
    assert column("twin", "gap_closed") == [0.5, 0.25, 1]
    assert [call for call in calls if call[0] == "twin"] == [("twin", 1, 20, True, False)]
    assert column("style", "gain") == [0] * 3
    assert column("style", "refusal") == ["real is too short."] * 3
    assert [call for call in calls if call[4]] == [("auto", n, 20, False, True) for n in range(3)]
    report = json.loads(Path("result/report.json").read_text())
    assert report["counted"] == ["toy"]
    assert report["gap_closed"]["auto"]["mean"] == pytest.approx(
        {"mean": 0.75, "low": 0.129, "high": 1.371}, abs=1e-3
    )
    assert "6 runs of auto, 3 ended clearly below" in Path("result/report.html").read_text()

    calls.clear()
    shutil.rmtree("transfer-work/methods/twin")
    again = crossgap.study(config="result/job.toml")
    assert calls == [("twin", 1, 20, True, False)]
    assert again.findings.trials()["gap_closed"].equals(trials["gap_closed"])


def test_a_quick_run_neither_reads_nor_fills_the_full_runs_folder(calls):
    result = crossgap.study(name="transfer", quick=True, work="kept")
    assert [path.name for path in Path("kept").iterdir()] == ["quick"]
    assert "do not quote" in result.summary() and len(calls) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "needs a name"),
        ("juggling", "Choose from: cutting, grasping, transfer"),
        ("cutting --tasks hopper", "no use for --tasks"),
        ("transfer --trials 9", "no use for --trials"),
        ("cutting --trials 1", "from 2 to 1,000"),
        ("transfer --tasks walker", "no task 'walker'"),
        ("transfer --tasks go1", "needs --go1"),
        ("transfer --go1 nowhere", "has no go1.xml"),
        ("transfer --out result --work result/kept", "within --out"),
    ],
)
def test_mistakes_are_named_before_any_work(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["study", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())
