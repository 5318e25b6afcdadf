"""The sweep's jobs. Each size makes its inputs, and gives a command and its settings."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import chain_robot
import numpy as np
import polars as pl
import trimesh

import crossgap
from crossgap.work.parallel import kept

SCENE = str(Path(__file__).resolve().parents[1] / "examples/cube/scene.toml")


class Size(NamedTuple):
    readings: int = 25
    actions: int = 3
    episodes: int = 20
    rows: int = 500
    dt: float = chain_robot.DT


SIZES = {
    "small": Size(4, 1, 4, 250),
    "usual": Size(),
    "rows": Size(rows=5000),
    "episodes": Size(episodes=200),
    "channels": Size(250, 30),
}
HOUR = Size(48, 12, 6, 300_000, 0.002)


def made(folder, make):
    kept(folder, lambda staging: make(staging) and None)
    return folder


def robot(inputs, size):
    def make(folder):
        chain_robot.write_expert(folder / "expert.onnx", size.readings, size.actions)
        chain_robot.write_logs(folder / "logs", *size)
        (folder / "task.py").write_text(
            f"import sys\nsys.path.append({str(Path(__file__).resolve().parent)!r})\n"
            "import chain_robot\n"
            f"make = lambda: chain_robot.Simulator({size.readings}, {size.actions}, {size.dt})\n"
        )

    home = made(inputs / "_".join(map(str, size)), make)
    logs, policy = str(home / "logs"), str(home / "expert.onnx")
    return {"policy": policy, "real": logs, "logs": logs, "env": f"{home / 'task.py'}:make"}


def on_robot(command, inputs, size, **settings):
    return command, robot(inputs, size) | settings


def from_logs(inputs, size):
    """The simulator's logs grow with the robot's."""
    given = robot(inputs, size)
    env, episodes = given.pop("env"), size.episodes * size.rows // 13
    collect = partial(crossgap.collect, env=env, policy=given["policy"], episodes=episodes)
    home = made(inputs / "_".join(map(str, ("sim", *size))), lambda f: collect(out=f / "logs"))
    return "adapt", given | {"sim": str(home / "logs")}


def trials(inputs, rows, metrics):
    def make(folder):
        rng = np.random.default_rng(0)
        columns = {f"metric_{n}": rng.gamma(1 + n, size=rows) for n in range(metrics)}
        table = pl.DataFrame({"method": rng.choice(list("abcde"), rows), **columns})
        table.write_csv(folder / "trials.csv")

    return "compare", {"table": str(made(inputs / f"trials_{rows}_{metrics}", make) / "trials.csv")}


def mesh(inputs, faces):
    def make(folder):
        side = round((faces / 2) ** 0.5)
        trimesh.creation.torus(40, 12, side, side).export(folder / "part.stl")

    file = made(inputs / f"mesh_{faces}", make) / "part.stl"
    return "vision init", {"mesh": str(file), "units": "mm", "table_size": [0.8, 0.6]}


def points(inputs, count):
    def make(folder):
        x, y = np.random.default_rng(0).uniform((-1.2, -0.6), (-0.5, 0.6), (count, 2)).T
        # Seen from straight above.
        columns = dict(x_m=x, y_m=y, z_m=0 * x, u_px=320 - 300 * y, v_px=240 - 300 * (x + 0.9))
        pl.DataFrame(columns).write_csv(folder / "points.csv")

    file = made(inputs / f"points_{count}", make) / "points.csv"
    return "vision calibrate", {"scene": SCENE, "points": str(file)}


def photos(command, inputs, count):
    """A few renders, each under many names."""

    def make(folder):
        crossgap.vision.train(scene=SCENE, count=1000, steps=500).model.save(folder / "model.onnx")
        crossgap.vision.render(scene=SCENE, count=10, out=folder / "renders")

    def copy(folder):
        labels = pl.read_csv(home / "renders/labels.csv").sample(
            count, with_replacement=True, seed=0
        )
        for index, name in enumerate(labels["file"]):
            (folder / f"{index}.png").hardlink_to(home / "renders/images" / name)
        labels.with_columns(file=pl.format("{}.png", pl.row_index())).write_csv(
            folder / "labels.csv"
        )

    home = made(inputs / "model", make)
    images = made(inputs / f"photos_{count}", copy)
    return command, {"model": str(home / "model.onnx"), "images": str(images)}


def on_scene(command, _, count, **settings):
    return command, {"scene": SCENE, "count": count, **settings}


def by_size(job, *more, **settings):
    sizes = SIZES | dict(more)
    return {name: partial(job, size=size, **settings) for name, size in sizes.items()}


def by_count(job, key, usual, small=None, **settings):
    counts = {"small": small or usual // 10, "usual": usual, key: 10 * usual}
    return {name: partial(job, **{key: count}, **settings) for name, count in counts.items()}


def simulated(command, key, usual):
    job = partial(on_robot, command)
    wide = partial(job, size=SIZES["channels"], **{key: usual})
    return by_count(job, key, usual, size=Size()) | {"channels": wide}


JOBS = {
    "inspect": by_size(partial(on_robot, "inspect"), ("hour", HOUR)),
    "replay": by_size(partial(on_robot, "replay"), ("hour", HOUR)),
    "diagnose": by_size(partial(on_robot, "diagnose")),
    "adapt": by_size(partial(on_robot, "adapt"), ("hour", HOUR)),
    "adapt-logs": by_size(from_logs),
    "adapt-style": by_size(partial(on_robot, "adapt"), method="style"),
    "train": simulated("train", "steps", 50_000),
    "collect": simulated("collect", "episodes", 100),
    "evaluate": simulated("evaluate", "episodes", 100),
    "compare": by_count(trials, "rows", 300, metrics=4)
    | {"metrics": partial(trials, rows=300, metrics=40)},
    "vision-init": by_count(mesh, "faces", 20_000),
    "vision-calibrate": by_count(points, "count", 12, small=6),
    "vision-render": by_count(partial(on_scene, "vision render"), "count", 24),
    "vision-train": by_count(partial(on_scene, "vision train"), "count", 1400, steps=600),
    "vision-tune": by_count(partial(on_scene, "vision tune"), "count", 100, trials=4, folds=2),
    "vision-predict": by_count(partial(photos, "vision predict"), "count", 100),
    "vision-evaluate": by_count(partial(photos, "vision evaluate"), "count", 100),
}
