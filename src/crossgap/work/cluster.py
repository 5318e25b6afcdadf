"""Send the parallel map's pieces to a Ray cluster, whose nodes share this machine's folders."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from crossgap.errors import CrossgapError, needing
from crossgap.work.progress import track

# JAX and BLAS size their thread pools by these, and sum as a local worker does.
ONE_THREAD = {"PJRT_NPROC": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

connected = ContextVar("connected", default=False)
in_worker = ContextVar("in_worker", default=False)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Within the block, the parallel map uses the cluster at `address`, if there is one."""
    if address is None:
        yield
        return
    with needing("cluster"):
        import ray
    if ours := not ray.is_initialized():
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, ValueError, RuntimeError) as error:
            raise CrossgapError(
                f"Cannot join the Ray cluster at {address}: {error} Start one with `ray start "
                "--head`, and give its HOST:PORT or auto."
            ) from error
    token = connected.set(True)
    try:
        yield
    finally:
        connected.reset(token)
        if ours:
            ray.shutdown()


def scratch() -> "tempfile.TemporaryDirectory[str]":
    """A temporary folder that every worker sees."""
    return tempfile.TemporaryDirectory(dir="." if connected.get() else None, prefix=".crossgap")


def run_all(jobs: Sequence[Callable[[], Any]], shared: Path, label: str) -> None:
    """Each job writes its own result under `shared`. Ray repeats one whose worker has died."""
    import ray

    remote = ray.remote(_in_worker).options(num_cpus=1, runtime_env={"env_vars": ONE_THREAD})
    shared.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=shared, prefix=".shared") as token:
        waiting = [remote.remote(job, Path.cwd(), Path(token.name)) for job in jobs]
        try:
            for _ in track(jobs, label):
                done, waiting = ray.wait(waiting)
                ray.get(done)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise CrossgapError(
                f"The cluster failed a piece of the work: {str(error).splitlines()[0]} Run the "
                "command again to resume."
            ) from error
        finally:
            for one in waiting:
                ray.cancel(one, force=True)


def _in_worker(job: Callable[[], Any], current: Path, token: Path) -> None:
    if not (token.exists() and current.is_dir()):
        raise CrossgapError(
            f"A node of the cluster cannot see {token.parent}. Keep the current folder, the inputs "
            "and --out on a file system that every node has at the same path."
        )
    os.chdir(current)
    in_worker.set(True)
    job()
