"""Time and memory of every command, on small, usual and ten-times inputs.

    python benchmarks/sweep.py [JOB[:SIZE] ...] [--work out/sweep]

Cold is the command line with no compiled programs. Warm is the Python function, called again in
that process; large inputs that took over a minute are not repeated. Memory is the peak over all
processes while cold. Finished runs are kept in --work, so delete that folder after a change.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil
import tomli_w
from sweep_jobs import JOBS

from crossgap.report.text import aligned
from crossgap.work.parallel import kept

REPEATED_UP_TO = 60  # seconds
RUN = """
import pathlib, shutil, sys, time
from crossgap.cli.main import function_of, main
command, job = sys.argv[1:]
if main([*command.split(), "--config", job]):
    sys.exit(1)
print("cold", file=sys.__stdout__, flush=True)
for finished in pathlib.Path(job).parent.glob("*-work"):
    shutil.rmtree(finished)
start = time.perf_counter()
function_of(command)(config=job)
print("warm", time.perf_counter() - start)
"""


def resident(process):
    try:
        return sum(one.memory_info().rss for one in [process, *process.children(recursive=True)])
    except psutil.NoSuchProcess:
        return 0


def measure(job, size, inputs, folder):
    command, settings = JOBS[job][size](inputs)
    with tempfile.TemporaryDirectory() as scratch:
        file, said = Path(scratch, "job.toml"), folder / "output.txt"
        file.write_text(tomli_w.dumps(settings | {"out": "result", "overwrite": True}))
        environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
        with said.open("w") as output:
            start, peak = time.perf_counter(), 0
            process = psutil.Popen(
                [sys.executable, "-c", RUN, command, file],
                stdout=output,
                stderr=subprocess.STDOUT,
                env=environment | {"XDG_CACHE_HOME": scratch},
            )
            while "\ncold\n" not in said.read_text():
                if process.poll():
                    raise SystemExit(f"{job}:{size} failed:\n{said.read_text()}")
                peak = max(peak, resident(process))
                time.sleep(0.05)
            cold = time.perf_counter() - start
            if repeated := cold < REPEATED_UP_TO or size == "usual":
                process.wait()
            else:
                for one in [*process.children(recursive=True), process]:
                    one.kill()
    warm = float(said.read_text().split()[-1]) if repeated else None
    return {"cold_s": cold, "warm_s": warm, "bytes": peak}


def cells(run, usual):
    def times(key):
        return f"{run[key] / usual[key]:.1f}x" if usual and run[key] else ""

    warm = f"{run['warm_s']:.2f}" if run["warm_s"] else ""
    figures = f"{run['cold_s']:.1f}", warm, f"{run['bytes'] / 1e9:.2f}"
    return [*figures, *map(times, ("cold_s", "warm_s", "bytes"))]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("picked", nargs="*", default=JOBS, help=f"some of {', '.join(JOBS)}")
    parser.add_argument("--work", type=Path, default=Path("out/sweep"))
    options = parser.parse_args()
    inputs, runs = options.work.resolve() / "inputs", {}
    table = [
        ["Job", "Size", "Cold, s", "Warm, s", "GB", "Cold / usual", "Warm / usual", "GB / usual"]
    ]
    for job, _, only in (name.partition(":") for name in options.picked):
        for size in [only] if only else JOBS[job]:
            run = kept(options.work / f"{job}.{size}", partial(measure, job, size, inputs))
            usual, runs[job, size] = runs.get((job, "usual")), run
            table.append([job, size, *cells(run, usual)])
            print(*table[-1], file=sys.stderr)
    print(aligned(table))


if __name__ == "__main__":
    main()
