import csv
import resource
import subprocess
import sys

import numpy as np
import pytest

from crossgap.channels import Spec
from crossgap.errors import CrossgapError
from crossgap.logs.load import load_logs
from crossgap.runtime import Recorder
from crossgap.runtime.csv_text import as_text, from_text

SPEC = Spec(obs=("=1+1", 'é,"b'), act=("-u",), dt=0.02)


def tables(folder):
    files = sorted(folder.glob("*.csv"))
    return [
        np.loadtxt(file, delimiter=",", skiprows=1, ndmin=2, encoding="utf-8") for file in files
    ]


def test_any_name_comes_back_and_none_starts_a_formula():
    rng = np.random.default_rng(0)
    for _ in range(500):
        name = "".join(rng.choice(list("=+-@\t\r'a1"), rng.integers(4)))
        assert from_text(as_text(name)) == name
        assert not as_text(name).startswith(tuple("=+-@\t\r"))
    assert from_text("'tis") == "'tis"


def test_a_robots_log_is_read_back_exactly(tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 30, 3)).astype(np.float32)

    with Recorder(tmp_path, SPEC) as recorder:
        for episode in values:
            for tick, row in enumerate(episode):
                recorder.record(1.7e9 + 0.02 * tick, row[:2], {"-u": row[2]})
            recorder.end_episode()

    with (tmp_path / "episode_0000.csv").open(encoding="utf-8") as file:
        assert next(csv.reader(file)) == ["time", "'=1+1", 'é,"b', "'-u"]
    assert Spec.from_json((tmp_path / "channels.json").read_text()) == SPEC
    read = [np.hstack([e.obs, e.act]) for e in load_logs(tmp_path, SPEC).episodes]
    np.testing.assert_array_equal(np.float32(read), values)


def test_a_batch_is_split_into_its_episodes(tmp_path):
    done = np.random.default_rng(0).random((150, 5)) < 0.03

    with Recorder(tmp_path, SPEC) as recorder:
        for step, ended in enumerate(done):
            obs = np.column_stack([np.arange(5), np.full(5, step)])
            recorder.record_batch(obs, np.zeros((5, 1)), ended)

    expected = {
        (env, *steps)
        for env in range(5)
        for steps in np.split(np.arange(150), np.flatnonzero(done[:-1, env]) + 1)
    }
    assert {(table[0, 1], *table[:, 2]) for table in tables(tmp_path)} == expected
    for table in tables(tmp_path):
        np.testing.assert_allclose(table[:, 0], 0.02 * np.arange(len(table)))


def test_a_killed_program_loses_no_row_and_the_next_overwrites_none(tmp_path):
    code = """
import os, sys
from crossgap.channels import Spec
from crossgap.runtime import Recorder
recorder = Recorder(sys.argv[1], Spec.from_json(sys.argv[2]))
for tick in range(7):
    recorder.record(tick, [1, 2], [3])
os.kill(os.getpid(), 9)
"""
    subprocess.run([sys.executable, "-c", code, tmp_path, SPEC.to_json()], check=False)

    Recorder(tmp_path, SPEC).record(0, [4, 5], [6])

    assert [table.shape for table in tables(tmp_path)] == [(7, 4), (1, 4)]
    with pytest.raises(CrossgapError, match="other channels"):
        Recorder(tmp_path, Spec(obs=("other",)))


def test_a_full_disk_leaves_whole_rows(tmp_path):
    recorder = Recorder(tmp_path, SPEC)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        with pytest.raises(CrossgapError, match="Free some space"):
            for tick in range(100):
                recorder.record(tick, [1, 2], [3.125])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert tables(tmp_path)[0][:, 3].tolist() == [3.125] * tick
    recorder.end_episode()
    assert len(tables(tmp_path)[0]) == tick + 1


def test_rows_of_the_wrong_width_are_refused(tmp_path):
    recorder = Recorder(tmp_path, SPEC)

    with pytest.raises(CrossgapError):
        recorder.record(0, [1, 2])
    with pytest.raises(CrossgapError):
        recorder.record_batch(np.zeros((4, 1)), np.zeros((4, 2)), np.zeros(4))
    assert tables(tmp_path) == []
