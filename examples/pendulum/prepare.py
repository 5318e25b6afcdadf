"""Make this example's inputs: an ONNX policy, and CSV logs of a simulated stand-in for a robot."""

import argparse
from pathlib import Path

import polars as pl
from robot import make

import crossgap
from crossgap.work import progress

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, nargs="?", default=Path("out/pendulum"))
folder = parser.parse_args().folder

with progress.shown():
    policy = crossgap.train(env="Pendulum-v1", steps=500_000).policy
    runs = crossgap.collect(env=make, policy=policy, episodes=20, explore=0.3)

(folder / "logs").mkdir(parents=True, exist_ok=True)
policy.save(folder / "expert.onnx")
for index, run in enumerate(runs.episodes):
    # As a robot's logger might write them: its own names, in its own order.
    columns = {
        "time": [round(step * runs.spec.dt, 3) for step in range(len(run))],
        "torque": run.act[:, 0],
        "speed": run.obs[:, 2],
        "cos": run.obs[:, 0],
        "sin": run.obs[:, 1],
    }
    pl.DataFrame(columns).write_csv(folder / "logs" / f"run_{index:02d}.csv")
print(f"Wrote {folder / 'expert.onnx'} and {folder / 'logs'}")
