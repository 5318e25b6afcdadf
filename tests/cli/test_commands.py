import inspect
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from crossgap.channels import Spec
from crossgap.cli.main import COMMANDS, function_of, main

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(folder):
    return json.loads(Path(folder, "report.json").read_text())


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_the_flags_of_its_function(name):
    parameters = set(inspect.signature(function_of(name)).parameters)
    assert parameters - {"config", "mapping", "readers"} == set(COMMANDS[name].flags.split())


@pytest.mark.parametrize("arguments", [["--help"], ["adapt", "--help"], ["inspect", "log.csv"]])
def test_help_and_inspect_load_no_jax(arguments):
    Path("log.csv").write_text("time,x\n0,1\n0.1,2\n")
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "crossgap", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "argparse" in imported and not imported & {"jax", "matplotlib", "onnx"}


@pytest.mark.parametrize(
    ("command", "job", "cause"),
    [
        ("adapt --real logs", "", "needs --policy"),
        ("adapt --real logs --policy p.onnx", "", "--env"),
        ("train --env Pendulum-v1 --seed -1", "", "whole number"),
        ("train --env Pendulum-v1 --param g=12", "", "NAME=LOW:HIGH"),
        ("train --env Pendulum-v1 --colour", "", "--colour"),
        ("train --config job.toml", "evn = 'Pendulum-v1'", "nearest are 'env'"),
        ("train --config job.toml", "env = 3", "text in quotes"),
        ("train --config job.toml", "env = ", "not TOML"),
        ("train --config absent.toml", "", "No such file"),
        ("train --env Pendulum-v1 --out job.toml", "", "is a file"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line(command, job, cause, capsys):
    Path("job.toml").write_text(job)
    assert main(command.split()) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message


def test_flags_win_over_the_job_whose_paths_start_beside_it():
    Path("jobs").mkdir()
    Path("jobs/job.toml").write_text(
        "env = 'Pendulum-v1'\nepisodes = 9\nout = 'logs'\nparam.g = [8, 12]"
    )
    assert main(["collect", "--config", "jobs/job.toml", "--episodes", "2"]) == 0
    assert len(list(Path("jobs/logs").glob("*.csv"))) == 2


def test_the_pendulum_example_helps_as_its_page_says(monkeypatch):
    monkeypatch.setattr("crossgap.twin.dynamics.STEPS", 3000)
    monkeypatch.setattr("crossgap.learn.trimming.STEPS", 50_000)
    Path("examples").symlink_to(ROOT / "examples")
    page = (ROOT / "examples/pendulum/README.md").read_text().replace("\\\n", "")
    for program, *arguments in map(shlex.split, page.split("```")[1].splitlines()[1:]):
        if program == "python":
            subprocess.run([sys.executable, *arguments], check=True)
        else:
            assert main(arguments) == 0
    assert report("out/pendulum/adapted")["changed"]
    assert report("out/pendulum/scores")["policies"][1]["gain"]["low"] > 0


def test_a_short_demo_writes_a_whole_result(capsys, monkeypatch):
    monkeypatch.setattr("crossgap.learn.trimming.MOST_STEPS", 50_000)
    monkeypatch.setattr("crossgap.learn.dagger.ROUNDS", 3)
    monkeypatch.setattr("crossgap.twin.fitting.ROW_LIMITS", (3000, 3000))
    assert main(["demo", "--steps", "300000"]) == 0
    printed = capsys.readouterr()
    assert "Fitting the twin" in printed.err and "simulated rig" in printed.out
    figures = report("out/demo")
    noisy = {effect["channel"] for effect in figures["effects"] if effect["kind"] == "sensor_noise"}
    assert "force_x" in noisy and "along" not in noisy
    assert figures["policies"][1]["gain"]["high"] >= 0
    assert main(["replay", "--config", "out/demo/job.toml"]) == 0


def test_the_snap_classifier_gains_on_real_measurements(shared_data):
    script = [
        sys.executable,
        ROOT / "examples/hiro_snap.py",
        shared_data / "hiro_snap",
        "--seeds",
        "1",
    ]
    rows = subprocess.run(script, capture_output=True, text=True, check=True).stdout.splitlines()
    unadapted, z_scored, adapted = (float(row.split()[1]) for row in rows[1:4])
    assert adapted > max(unadapted, z_scored)


def test_format_1_of_the_channels_still_opens():
    stored = (
        '{"format": 1, "obs": ["q"], "act": ["u"], "dt": 0.02, "low": [null], "high": [2.0], '
        '"units": {"q": "rad"}, "roles": {"q": "command"}, "trained_range": {"q": [-1.0, 1.0]}}'
    )
    limits = {"low": (-float("inf"),), "high": (2.0,), "trained_range": {"q": (-1.0, 1.0)}}
    expected = Spec(("q",), ("u",), 0.02, units={"q": "rad"}, roles={"q": "command"}, **limits)
    assert Spec.from_json(stored) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reads XDG_CACHE_HOME")
def test_a_second_run_loads_its_compiled_programs_and_writes_the_same_bytes(tmp_path, monkeypatch):
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("JAX_LOG_COMPILES", "1")
    command = f"{sys.executable} -m crossgap train --env Pendulum-v1 --steps 1000 --out".split()
    runs = [
        subprocess.run([*command, out], capture_output=True, text=True, check=True) for out in "ab"
    ]
    assert ["cache hit for 'jit__update'" in run.stderr for run in runs] == [False, True]
    assert Path("a/policy.onnx").read_bytes() == Path("b/policy.onnx").read_bytes()


def test_a_missing_extra_is_answered_with_its_install_line(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert main(["collect", "--env", "Pendulum-v1", "--ray", "auto"]) == 2
    assert "pip install 'crossgap[cluster]'" in capsys.readouterr().err
