"""A result folder appears whole or not at all."""

import ctypes
import glob
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from crossgap.errors import CrossgapError

# Lists what crossgap wrote, so that --overwrite deletes nothing else.
MANIFEST = ".crossgap"


def ensure_free(out: str | Path | None, overwrite: bool) -> Path | None:
    """Refuse, before any long work, a folder that a result may not take."""
    if out is None:
        return None
    try:
        _check(Path(out), overwrite)
    except OSError as error:
        raise CrossgapError(
            f"Cannot write {out}: {error.strerror}. Choose another --out."
        ) from error
    return Path(out)


def _check(out: Path, overwrite: bool) -> None:
    out = out.resolve()
    _recover(out)
    existing = next(folder for folder in (out, *out.parents) if folder.exists())
    if not existing.is_dir():
        raise CrossgapError(f"{existing} is a file. Give --out a folder.")
    if Path.cwd().is_relative_to(out):
        raise CrossgapError(f"{out} holds the current folder. Give --out a folder of its own.")
    if not os.access(out.parent if existing == out else existing, os.W_OK):
        raise CrossgapError(f"Cannot write {out}: permission denied. Choose another --out.")
    if existing != out or not any(out.iterdir()):
        return
    if not (out / MANIFEST).is_file():
        raise CrossgapError(
            f"{out} holds files that are not a crossgap result. Give --out a new or empty folder."
        )
    if not overwrite:
        raise CrossgapError(
            f"{out} already holds a result. Pass --overwrite to replace it, or another --out."
        )


@contextmanager
def whole_result(out: Path, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder, which becomes `out` if the block ends without an error."""
    out = out.resolve()
    ensure_free(out, overwrite)
    staging, previous = (out.with_name(f".{out.name}.{os.getpid()}.{k}") for k in ("new", "old"))
    try:
        staging.mkdir(parents=True)
        yield staging
        _seal(staging)
        ensure_free(out, overwrite)
        if out.exists():
            _carry_over_users_files(out, staging)
            if _swapped(staging, out):
                return
            out.rename(previous)
        staging.rename(out)
    except OSError as error:
        raise CrossgapError(
            f"Cannot write {out}: {error.strerror or error}. Free some space or choose another "
            "--out; any earlier result is as it was."
        ) from error
    finally:
        _clear(staging, out)
        _clear(previous, out)


def _swapped(first: Path, second: Path) -> bool:
    """Exchange two folders in one step, where the system can: renameat2(2) on Linux."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    here, exchange = -100, 2  # AT_FDCWD and RENAME_EXCHANGE
    return rename is not None and rename(here, bytes(first), here, bytes(second), exchange) == 0


def _files(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder) for path in found)


def _seal(staging: Path) -> None:
    (staging / MANIFEST).write_text(json.dumps([name.as_posix() for name in _files(staging)]))
    for name in _files(staging):
        with (staging / name).open("rb+") as file:
            os.fsync(file.fileno())


def _carry_over_users_files(out: Path, staging: Path) -> None:
    if not (out / MANIFEST).exists():
        return
    ours = {MANIFEST, *json.loads((out / MANIFEST).read_text())}
    for name in _files(out):
        if name.as_posix() in ours:
            continue
        if (staging / name).exists():
            raise CrossgapError(f"The result would replace your file {out / name}. Move it first.")
        (staging / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(out / name, staging / name, follow_symlinks=False)


def _recover(out: Path) -> None:
    """Tidy up after runs that were killed."""
    for kind in ("old", "new"):
        for leftover in out.parent.glob(f".{glob.escape(out.name)}.*.{kind}"):
            owner = leftover.name[len(out.name) + 2 : -4]
            if owner.isdigit() and not psutil.pid_exists(int(owner)):
                _clear(leftover, out)


def _clear(leftover: Path, out: Path) -> None:
    if leftover.suffix == ".old" and leftover.exists() and not out.exists():
        leftover.rename(out)
    shutil.rmtree(leftover, ignore_errors=True)
