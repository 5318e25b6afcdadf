"""The files and variables that the manual's reader is supposed to have."""

import dataclasses
import runpy
import shutil
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
import trimesh
from PIL import Image

import crossgap
from crossgap.policy.export import export
from crossgap.translate import cyclegan

HERE = Path(__file__).parent
TASK = runpy.run_path(str(HERE / "my_task.py"))
# Other tests show that these learn. Here they only have to run.
SHORTENED = {
    "twin.dynamics.TRIAL_STEPS": 400,
    "twin.dynamics.STEPS": 400,
    "twin.dynamics.FOR_PARAMETERS": 1,
    "twin.building.SIMULATED_ROWS": 10_000,
    "twin.fitting.ROW_LIMITS": (800, 800),
    "learn.dagger.ROUNDS": 1,
    "learn.dagger.ROWS_PER_ROUND": 2000,
    "learn.compensating.STEPS": 100,
    "learn.trimming.STEPS": 1000,
    "perception.training.IMAGES": 40,
    "perception.training.STEPS": 20,
    "work.parallel._cores": lambda: [0],
}


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("manual"), np.random.default_rng(0)
    shutil.copy(HERE / "my_task.py", folder)
    expert = export(lambda obs: obs @ np.float32([[-20], [-6]]), 2).with_spec(TASK["SPEC"])
    (folder / "exported").mkdir()
    for name in ("expert.onnx", "policy.onnx", "exported/policy.onnx"):
        expert.save(folder / name)
    robot = partial(TASK["make"], noise=0.2)
    crossgap.collect(env=robot, policy=expert, episodes=20, explore=0.3, out=folder / "logs")
    crossgap.collect(env=TASK["make"], policy=expert, episodes=40, out=folder / "sim_logs")
    pl.DataFrame({"t": [0.0, 0.1], "height": [1, 2]}).write_ndjson(folder / "flight.jsonl")
    trials = {"controller": ["a", "b"] * 6, "case": "flat", "material": "foam"}
    trials |= {"time_s": rng.random(12), "force_n": rng.random(12)}
    pl.DataFrame(trials).write_csv(folder / "trials.csv")
    trimesh.creation.box((90, 50, 40)).export(folder / "part.stl")
    (folder / "photos").mkdir()
    Image.new("RGB", (640, 480), "grey").save(folder / "photos/one.jpg")
    return folder


@pytest.fixture
def reader(files, tmp_path, monkeypatch):
    """Moves to a folder with those files, and returns the variables."""
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    Path("examples").symlink_to(HERE.parents[1] / "examples")
    for name, value in SHORTENED.items():
        monkeypatch.setattr(f"crossgap.{name}", value)
    short = dataclasses.replace(cyclegan.PRESETS["tuned"], steps=20)
    monkeypatch.setitem(cyclegan.PRESETS, "paper", short)
    runs = [pl.read_csv(file) for file in sorted(Path("logs").glob("*.csv"))]
    robot = {
        "running.side_effect": [True, True, False],
        "time.side_effect": [0.0, 0.05],
        "angle.return_value": 0.1,
        "speed.return_value": 0.0,
    }
    return dict(
        frame_1=runs[0],
        frame_2=runs[1],
        make_env=TASK["make"],
        readings=np.zeros((5, 2)),
        frame=pl.read_csv("trials.csv"),
        frames=np.zeros((2, 480, 640, 3), np.uint8),
        robot=Mock(**robot),
        low=[-1],
        high=[1],
        actions=np.zeros((64, 1)),
        done=np.ones(64, bool),
    )
