"""A command's episodes: in this process, or on a Ray cluster."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from crossgap.logs.episode import Episode
from crossgap.sim.rollout import BATCH, Behaviour, Run, run_episodes
from crossgap.sim.source import World
from crossgap.work import cluster
from crossgap.work.parallel import resumable_map

_FILE, _MOST_PIECES = "runs.npz", 64

# Binds an opened world to the policy's channels, and says how to behave in it.
Setup = Callable[[World], tuple[World, Behaviour]]


def rolled_out(
    world: World, reopen: Callable[[], World], setup: Setup, seeds: Sequence[int], label: str
) -> list[Run]:
    """A worker opens the world for itself."""
    if not cluster.connected.get():
        return _runs(*setup(world), seeds, label)
    # Whole batches, since a behaviour draws from its batch's seeds.
    size = BATCH * -(-len(seeds) // (BATCH * _MOST_PIECES))
    with cluster.scratch() as scratch:
        pieces = {
            Path(scratch, str(start)): partial(_saved, reopen, setup, seeds[start : start + size])
            for start in range(0, len(seeds), size)
        }
        done = resumable_map(pieces, label)
        return [run for folder, ends in done.items() for run in _loaded(folder, ends)]


def _runs(world: World, behaviour: Behaviour, seeds: Sequence[int], label: str = "") -> list[Run]:
    return run_episodes(world.simulator(BATCH), behaviour, seeds, label)


def _saved(
    reopen: Callable[[], World], setup: Setup, seeds: Sequence[int], folder: Path
) -> list[tuple]:
    runs = _runs(*setup(reopen()), seeds)
    obs, act = (
        np.concatenate([getattr(run.episode, name) for run in runs]) for name in ("obs", "act")
    )
    np.savez(folder / _FILE, obs=obs, act=act)
    return [(len(run.episode), run.episode.name, *run[1:]) for run in runs]


def _loaded(folder: Path, ends: list[tuple]) -> list[Run]:
    with np.load(folder / _FILE) as saved:
        starts = np.cumsum([rows for rows, *_ in ends])[:-1]
        parts = zip(
            np.split(saved["obs"], starts), np.split(saved["act"], starts), ends, strict=True
        )
    return [Run(Episode(obs, act, name), *rest) for obs, act, (_, name, *rest) in parts]
