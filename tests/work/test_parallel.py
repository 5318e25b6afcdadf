import os
import subprocess
import sys
import time

import psutil
import pytest

from crossgap.errors import CrossgapError
from crossgap.work import parallel
from crossgap.work.parallel import resumable_map

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux pins processes")


@pytest.fixture
def two_workers(monkeypatch):
    """Even where the tests have one core."""
    cores = sorted(os.sched_getaffinity(0))
    monkeypatch.setattr(parallel, "_cores", lambda: [cores[0], cores[-1]])


def test_a_second_run_does_only_what_the_first_left(tmp_path):
    calls = []

    def pieces(failing):
        def piece(number):
            def run(folder):
                calls.append(number)
                (folder / "part.txt").write_text("half")
                if number == failing:
                    raise KeyboardInterrupt
                return [number**2]

            return run

        return {tmp_path / str(number): piece(number) for number in (3, 1, 2)}

    with pytest.raises(KeyboardInterrupt):
        resumable_map(pieces(failing=1), processes=1)
    assert [path.name for path in tmp_path.iterdir()] == ["3"]
    assert list(resumable_map(pieces(failing=None), processes=1).values()) == [[9], [1], [4]]
    assert calls == [3, 1, 1, 2]


@linux
def test_maps_share_their_workers_within_a_block_and_leave_none_behind(tmp_path, two_workers):
    with parallel.same_workers():
        found = [resumable_map({tmp_path / name: lambda _: os.getpid()}) for name in "abc"]
    pids = {pid for one in found for pid in one.values()}
    assert len(pids) <= 2 and not any(map(psutil.pid_exists, pids))


@linux
def test_pieces_run_at_once_each_on_one_core(tmp_path, two_workers):
    def meet(_):
        (tmp_path / f"{os.getpid()}.here").touch()
        deadline = time.monotonic() + 30
        while len(list(tmp_path.glob("*.here"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return os.getpid(), list(os.sched_getaffinity(0))

    pids, cores = zip(*resumable_map({tmp_path / n: meet for n in "ab"}).values(), strict=True)
    assert len({os.getpid(), *pids}) == 3
    assert sorted(cores) == [[core] for core in parallel._cores()]


@linux
def test_a_workers_error_reaches_the_caller_without_waiting_for_the_rest(tmp_path, two_workers):
    def fail(_):
        raise CrossgapError("no such robot")

    with pytest.raises(CrossgapError, match="no such robot"):
        resumable_map({tmp_path / "slow": lambda _: time.sleep(60), tmp_path / "bad": fail})
    assert not (tmp_path / "slow").exists()


KILLED = """
import os, sys, time
from pathlib import Path
from crossgap.work import parallel
parallel._cores = lambda: [min(os.sched_getaffinity(0))] * 2
def stuck(folder):
    (folder / "part.txt").touch()
    print(os.getpid(), flush=True)
    time.sleep(60)
parallel.resumable_map({Path(sys.argv[1]): stuck})
"""


@linux
def test_workers_end_with_a_killed_run_and_the_next_one_resumes(tmp_path):
    command = [sys.executable, "-c", KILLED, tmp_path / "piece"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        worker = psutil.Process(int(run.stdout.readline()))
        run.kill()
    deadline = time.monotonic() + 10
    try:
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)
    except psutil.NoSuchProcess:
        pass
    assert resumable_map({tmp_path / "piece": lambda _: 7}, processes=1) == {tmp_path / "piece": 7}
    assert not (tmp_path / "piece" / "part.txt").exists()
