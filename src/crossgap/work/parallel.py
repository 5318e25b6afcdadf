"""A map over pieces of work that a later run resumes, with a process for each core, or on Ray."""

import atexit
import json
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from typing import Any

import loky

from crossgap.work import cluster
from crossgap.work.progress import track
from crossgap.work.results import whole_result

RESULT = "result.json"
_WORKER_ENVIRONMENT = {
    **cluster.ONE_THREAD,
    "LOKY_MAX_MEMORY_LEAK_SIZE": "3e9",  # its default takes JAX's compiled programs for a leak
}

_pools = ContextVar[dict[int, Any] | None]("pools", default=None)  # by their size

# May write files into the folder that it is given, and returns what JSON can hold.
Piece = Callable[[Path], Any]


def kept(folder: Path, piece: Piece, file: str = RESULT) -> Any:
    """The piece's result, from `folder` if an earlier run finished it."""
    if not (folder / file).exists():
        with whole_result(folder, overwrite=False) as staging:
            (staging / file).write_text(json.dumps(piece(staging)), "utf-8")
    return json.loads((folder / file).read_text("utf-8"))


def resumable_map(
    pieces: Mapping[Path, Piece], label: str = "Working", processes: int | None = None
) -> dict[Path, Any]:
    """Each folder's result. Unfinished pieces start in the order given, each on one core."""
    todo = [folder for folder in pieces if not (folder / RESULT).exists()]
    cores = _cores()[: 1 if cluster.in_worker.get() else processes]
    if todo and cluster.connected.get():
        shared = Path(os.path.commonpath([folder.resolve().parent for folder in todo]))
        cluster.run_all([partial(kept, folder, pieces[folder]) for folder in todo], shared, label)
    elif todo and len(cores) > 1:
        _in_processes({folder: pieces[folder] for folder in todo}, cores, label)
    elif todo:
        for folder in track(todo, label):
            kept(folder, pieces[folder])
    return {folder: kept(folder, piece) for folder, piece in pieces.items()}


def _cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        # A container's quota can be less than the cores that it shows.
        return sorted(os.sched_getaffinity(0))[: loky.cpu_count()]
    return list(range(loky.cpu_count()))


@contextmanager
def same_workers() -> Iterator[None]:
    """Within the block, each map finds the workers of the last one, already started."""
    pools: dict[int, Any] = {}
    token = _pools.set(pools)
    try:
        yield
    finally:
        _pools.reset(token)
        for pool in pools.values():
            pool.shutdown(kill_workers=True)


def _in_processes(pieces: Mapping[Path, Piece], cores: list[int], label: str) -> None:
    if (pools := _pools.get()) is None:
        with same_workers():
            return _in_processes(pieces, cores, label)
    if len(cores) not in pools:
        pools[len(cores)] = _new_pool(cores)
    finished = as_completed([pools[len(cores)].submit(kept, *item) for item in pieces.items()])
    for _ in track(pieces, label):
        next(finished).result()


def _new_pool(cores: list[int]) -> Executor:
    warnings.filterwarnings("ignore", "A worker was restarted")  # see `_settle`
    context = loky.backend.get_context()
    free = context.SimpleQueue()
    for core in cores:
        free.put(core)
    return loky.ProcessPoolExecutor(
        len(cores),
        context=context,
        initializer=_settle,
        initargs=(free, os.getpid()),
        env=_WORKER_ENVIRONMENT,
    )


def _settle(free: SimpleQueue, parent: int) -> None:
    """Pin this worker, so that JAX and ONNX Runtime size their thread pools for one core."""
    core = free.get()
    # loky replaces a worker whose memory has grown, and the new one needs a core too.
    atexit.register(free.put, core)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {core})
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A worker that outlived a killed run would race the run that resumes it."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
