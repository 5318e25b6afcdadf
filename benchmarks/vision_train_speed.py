"""The grasping paper's network against PyTorch, and the default network against both.

    python benchmarks/vision_train_speed.py

All train on NICO's canonical scene, with all cores. Rendering is not timed.
"""

import time

import cv2
import jax
import numpy as np
import psutil
import torch

from crossgap.perception import paper, sets, training
from crossgap.perception.geometry import Geometry
from crossgap.perception.stage import Stage
from crossgap.perception.studio import Shot
from crossgap.perception.workspace import survey
from crossgap.studies.grasping.data import scene_of
from crossgap.studies.grasping.plan import CANONICAL, WINNERS
from crossgap.studies.grasping.runs import NAMES, scores

IMAGES, TESTS, EPOCHS = 2000, 400, 4
torch.set_num_threads(psutil.cpu_count())


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def in_pytorch(architecture, images, targets):
    """Channels last and the fused Adam were its fastest settings."""
    nn, (first, second, wide, wider, epochs) = torch.nn, architecture
    torch.manual_seed(0)
    network = nn.Sequential(
        *(
            nn.Conv2d(3, first, 3, 2, 1),
            nn.ReLU(True),
            nn.Conv2d(first, second, 3, 2, 1),
            nn.ReLU(True),
        ),
        *(
            nn.Flatten(),
            nn.Linear(300 * second, wide),
            nn.Tanh(),
            nn.Linear(wide, wider),
            nn.Tanh(),
        ),
        nn.Linear(wider, 6),
    ).to(memory_format=torch.channels_last)
    adam = torch.optim.Adam(network.parameters(), paper.RATE, weight_decay=paper.L2, fused=True)
    mean = torch.tensor(images).float().mean(axis=0)

    def centred(images):
        return (torch.tensor(images) - mean) * paper.PER_LEVEL

    inputs, wanted = centred(images), torch.tensor(targets / 360).float()
    for _ in range(epochs):
        for rows in torch.randperm(len(inputs)).split(paper.BATCH):
            adam.zero_grad()
            nn.functional.mse_loss(
                network(inputs[rows].permute(0, 3, 1, 2)), wanted[rows]
            ).backward()
            adam.step()
    return lambda tests: 360 * network(centred(tests).permute(0, 3, 1, 2)).detach().numpy()


def in_jax(architecture, images, targets):
    units, rows = paper.units_of(NAMES, targets), np.arange(len(images))
    return paper.trained_network(
        architecture, images, targets, units, rows, np.random.default_rng(0)
    )


def per_epoch(architecture, images, targets):
    """Seconds: ours, PyTorch's, and our compiling."""
    job = (architecture._replace(epochs=EPOCHS), images, targets)
    cold = timed(in_jax, *job)[1]
    runs = [[timed(side, *job)[1] for side in (in_jax, in_pytorch)] for _ in range(3)]
    ours, theirs = np.min(runs, axis=0)
    return ours / EPOCHS, theirs / EPOCHS, cold - ours


def canonical():
    stage = Stage(scene_of(CANONICAL))
    geometry = Geometry.of(stage, survey(stage))
    orders = [
        sets.Order("frames", Shot(geometry.lens), IMAGES + TESTS),
        *training.orders(geometry, IMAGES),
    ]
    found = sets.rendered(stage.scene, geometry.workspace, orders, 0)
    frames = found.pop("frames")
    small = np.array(
        [cv2.resize(one, (80, 60), interpolation=cv2.INTER_AREA) for one in frames.image]
    )
    return stage, geometry, found, frames, small


def rows():
    stage, geometry, lessons, frames, small = canonical()
    taught, truth = (small[:IMAGES], frames.targets[:IMAGES]), frames.targets[IMAGES:]
    for name, architecture in WINNERS.items():
        ours, theirs, compiling = per_epoch(architecture, *taught)
        print(
            f"{name}: {ours:.3f} s an epoch against PyTorch's {theirs:.3f}: {theirs / ours:.2f}x, "
            f"after {compiling:.1f} s of compiling"
        )
        name = "vision_train" + f"_{name}" * (name != CANONICAL)
        yield dict(name=name, ours_s=ours, peer="PyTorch", peer_s=theirs, compile_s=compiling)
    network, theirs = timed(in_pytorch, WINNERS[CANONICAL], *taught)
    goal = scores(network(small[IMAGES:]), truth)["distance_cm"]
    print(f"PyTorch ends {goal:.2f} cm off, after {theirs:.1f} s")
    for steps in (40, 100, 200, 400):
        job = (stage, geometry, lessons, steps, 0)
        (_, cold), (locator, warm) = (
            timed(training.trained_locator, *job[:2], dict(lessons), *job[3:]) for _ in range(2)
        )
        found = jax.jit(lambda images, locator=locator: locator(images)[0])(
            frames.image[IMAGES:].astype(np.float32)
        )
        reached = scores(np.asarray(found), truth)["distance_cm"]
        print(
            f"Default, {steps} steps: {reached:.2f} cm off after {cold:.1f} s; again, {warm:.1f} s"
        )
        if reached <= goal:
            more = dict(peer="PyTorch", peer_s=theirs, compile_s=cold - warm)
            yield dict(name="vision_to_error", ours_s=warm, **more)
            break


if __name__ == "__main__":
    list(rows())
