import signal
import subprocess
import sys

import pytest

from crossgap.errors import CrossgapError
from crossgap.work.results import ensure_free, whole_result

# Dies, as by kill -9, just before the file operation with the given number.
KILLED_WRITER = """
import os, signal, sys
from pathlib import Path
from crossgap.work.results import whole_result

left = int(sys.argv[2])
def count(event, _):
    global left
    if event in ("open", "os.rename", "os.mkdir", "os.remove", "os.rmdir"):
        left -= 1
        if left == 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
with whole_result(Path(sys.argv[1]), overwrite=True) as folder:
    for name in "ab":
        (folder / name).write_text("new")
"""


def write(out, text, names="ab", overwrite=True):
    with whole_result(out, overwrite) as folder:
        for name in names:
            (folder / name).write_text(text)


def contents(out):
    return {path.name: path.read_text() for path in out.glob("[!.]*")}


def test_a_result_is_replaced_only_with_overwrite(tmp_path):
    write(tmp_path / "out", "old")
    with pytest.raises(CrossgapError, match="--overwrite"):
        write(tmp_path / "out", "new", overwrite=False)
    assert contents(tmp_path / "out") == {"a": "old", "b": "old"}


def test_overwrite_drops_the_old_result_and_keeps_the_users_files(tmp_path):
    write(tmp_path / "out", "old")
    (tmp_path / "out" / "notes").write_text("mine")
    for _ in range(2):
        write(tmp_path / "out", "new", names="a")
    assert contents(tmp_path / "out") == {"a": "new", "notes": "mine"}


def test_a_folder_of_other_files_is_never_replaced(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(CrossgapError, match="not a crossgap result"):
        write(tmp_path, "new")
    assert contents(tmp_path) == {"thesis.tex": "mine"}


def test_a_full_disk_leaves_the_earlier_result(tmp_path):
    write(tmp_path / "out", "old")
    with (
        pytest.raises(CrossgapError, match="No space left"),
        whole_result(tmp_path / "out", True) as folder,
    ):
        (folder / "a").write_text("new")
        raise OSError(28, "No space left on device")
    assert contents(tmp_path / "out") == {"a": "old", "b": "old"}
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.skipif(sys.platform != "linux", reason="folders are swapped in one step only on Linux")
def test_a_kill_before_any_file_operation_leaves_a_whole_result(tmp_path):
    out, seen = tmp_path / "out", set()
    for operation in range(1, 100):
        write(out, "old")
        assert [path.name for path in tmp_path.iterdir()] == ["out"]
        ended = subprocess.run([sys.executable, "-c", KILLED_WRITER, out, str(operation)])
        found = contents(out)
        assert found in ({"a": "old", "b": "old"}, {"a": "new", "b": "new"})
        if ended.returncode != -signal.SIGKILL:
            break
        seen.add(found["a"])
    assert ended.returncode == 0
    assert seen == {"old", "new"}


def test_a_result_that_a_killed_run_set_aside_comes_back(tmp_path):
    write(tmp_path / "out", "old")
    (tmp_path / "out").rename(tmp_path / ".out.99999999.old")
    ensure_free(tmp_path / "out", overwrite=True)
    assert contents(tmp_path / "out") == {"a": "old", "b": "old"}
