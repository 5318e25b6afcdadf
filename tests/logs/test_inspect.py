import json
import subprocess
import sys
import tomllib

import numpy as np
import polars as pl
import pytest
from onnx import TensorProto, helper, numpy_helper

from crossgap.channels import Spec
from crossgap.errors import CrossgapError
from crossgap.jobs.inspect import inspect
from crossgap.logs.load import load_logs
from crossgap.logs.mapping import Mapping


@pytest.fixture
def log(tmp_path):
    noise = np.random.default_rng(0).normal(size=500)
    columns = {
        "time": np.r_[0:300, 400:600] / 100,
        "Obs_0": noise,
        "Obs_1": np.clip(noise, -9, 1),
        "$frozen$": np.where(abs(np.arange(500) - 200) < 50, 0.25, noise),
        "<script>": np.full(500, 2.0),
        "switch": np.arange(500) // 100 % 2,
    }
    pl.DataFrame(columns).write_csv(tmp_path / "run.csv")
    return tmp_path / "run.csv"


def test_rates_gaps_and_faults_are_found(log):
    result = inspect(log)
    faults = {one.name: " ".join(one.faults).split(" (")[0] for one in result.channels}
    assert faults == {
        "Obs_0": "",
        "Obs_1": "clipped at 1",
        "$frozen$": "stuck at 0.25 for 99 samples",
        "<script>": "constant",
        "switch": "",
    }
    row = next(line for line in result.summary().splitlines() if line.startswith("<script>"))
    assert row.split() == ["<script>", "500", "100", "1", "2", "2", "2", "constant"]


def test_json_describes_the_rows_as_they_were_logged(tmp_path):
    (path := tmp_path / "a.csv").write_text("time,x,y\n1.5,,\n2,3,\n4,5,\n")
    channels = {"x": {"first": 3, "mean": 4}, "y": {"first": None, "mean": None}}
    episode = {"file": str(path), "rows": 3, "start_s": 1.5, "end_s": 4, "channels": channels}
    assert json.loads(inspect(path).to_json()) == {"episodes": [episode]}


def test_the_starter_job_feeds_the_policy(log, tmp_path):
    ends = [
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, w])]
        for n, w in (("x", 2), ("y", 1))
    ]
    weight = numpy_helper.from_array(np.ones((2, 1), "f"), "w")
    graph = helper.make_graph([helper.make_node("MatMul", ["x", "w"], ["y"])], "p", *ends, [weight])
    policy = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)

    inspect(log, policy=policy, out=tmp_path / "out")

    job = tomllib.loads((tmp_path / "out/job.toml").read_text())
    logs = load_logs(job["real"], Spec(), Mapping.from_settings({"obs": job["obs"]}, tmp_path))
    np.testing.assert_allclose(logs.episodes[0].obs, pl.read_csv(log)[:300, 1:3], rtol=1e-6)
    assert (tmp_path / "out/channels.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(CrossgapError, match="--overwrite"):
        inspect(log, out=tmp_path / "out")


def test_inspecting_a_csv_imports_no_heavy_library(log):
    script = f"import sys, crossgap; crossgap.inspect({str(log)!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"jax", "matplotlib", "onnx", "scipy", "h5py", "rosbags"} & set(loaded)
