"""`vision train` on the cube's scene, scored on real photos and on fresh, cluttered renders.

    python benchmarks/cube_photos.py PHOTOS [--seeds 3] [--out out/cube]

PHOTOS holds images/ and labels.csv, from data/real of github.com/matwilso/domrand. A model that is
already in --out is used again.
"""

import argparse
import dataclasses
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

import crossgap
from crossgap.perception.lens import Lens
from crossgap.perception.scene import Camera
from crossgap.perception.scene_file import looking, read_scene
from crossgap.stats.intervals import mean_interval

SCENE = Path(__file__).parents[1] / "examples/cube/scene.toml"
STATED_EYE = (-1.75, 0, 1.62)
STATED = Camera(
    None, STATED_EYE, looking(STATED_EYE, (0, 0, 0.295)), lens=Lens.of_view(640, 480, 45)
)


def train(out, seed):
    """Prints the time, and the peak of the memory of all its processes together."""
    command = [sys.executable, "-m", "crossgap", "vision", "train", "--scene", SCENE]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(
        [*command, "--seed", str(seed), "--out", out], stdout=subprocess.DEVNULL
    ) as run:
        while run.poll() is None:
            try:
                peak = max(peak, sum(one.memory_info().rss for one in (run, *run.children(True))))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.25)
    print(f"Seed {seed}: trained in {time.perf_counter() - start:.0f} s and {peak / 1e9:.2f} GB")


def on_photos(model, photos, name):
    """Flagged photos count too, by the answer that the network gave."""
    scores = crossgap.vision.evaluate(model=model, images=photos).scores
    off, figures = 100 * scores.distances[scores.visible], scores.figures()
    flags = ", ".join(
        f"{figures[kind]['flagged']} of {figures[kind]['images']} {kind}"
        for kind in ("visible", "partly", "absent")
    )
    print(f"{name}: photos {off.mean():.2f} cm off, at worst {off.max():.2f}; flagged {flags}")
    return off.mean()


def on_renders(model, renders):
    scores = crossgap.vision.evaluate(model=model, images=renders).scores
    gross = ((scores.distances > 0.05) & ~scores.flagged)[~scores.absent].mean()
    flagged = [scores.flagged[which].mean() for which in (scores.visible, scores.absent)]
    return 100 * np.array([gross, *flagged])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("photos", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("out/cube"))
    options = parser.parse_args()
    models, renders = (
        [options.out / str(seed) for seed in range(options.seeds)],
        options.out / "renders",
    )
    for seed, model in enumerate(models):
        if not model.exists():
            train(model, seed)
    means = [on_photos(model, options.photos, f"Seed {model.name}") for model in models]
    print(f"Photos: {mean_interval(means).text('{:.2f}')} cm", flush=True)
    if not renders.exists():
        crossgap.vision.render(scene=SCENE, count=1000, empty=0.2, seed=1000, out=renders)
    shares = np.transpose([on_renders(model, renders) for model in models])
    names = ("unflagged and over 5 cm off", "visible but flagged", "empty and flagged")
    for name, values in zip(names, shares, strict=True):
        print(f"Renders, {name}: {mean_interval(values).text('{:.1f}')}%", flush=True)
    if not (stated := options.out / "stated").exists():
        crossgap.vision.train(
            scene=dataclasses.replace(read_scene(SCENE), camera=STATED), out=stated
        )
    on_photos(stated, options.photos, "The stated camera")


if __name__ == "__main__":
    main()
