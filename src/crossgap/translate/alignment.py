"""Line a demonstration up with the simulated run that is most like it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from dtaidistance import dtw_ndim
from scipy.signal import savgol_filter

from crossgap.logs.episode import Episode
from crossgap.logs.windows import stretches
from crossgap.policy.episodes import Rows
from crossgap.sim.rollout import BATCH, Actor, run_episodes
from crossgap.sim.source import World
from crossgap.translate.gap import Gap

LONGEST, SHORTEST = 400, 16  # steps of a demonstration
BAND = 25  # steps that time may be warped by
CANDIDATES = 128


class Aligned(NamedTuple):
    """On the demonstration's clock, in units of the pooled spread."""

    simulated: Rows
    residual: Rows


def pieces(episodes: Sequence[Episode], count: int) -> list[Episode]:
    """At most `count` evenly spread stretches."""
    every = stretches(episodes, LONGEST, SHORTEST)
    return [every[n] for n in np.unique(np.linspace(0, len(every) - 1, count).astype(int))]


def align(
    demonstration: Episode,
    runs: Sequence[Episode],
    world: World | None,
    gap: Gap,
    rng: np.random.Generator,
) -> Aligned:
    """The candidates are `runs`, and the demonstration's own actions replayed in `world`."""
    if world and demonstration.act is not None:
        runs = [*runs, *_replays(demonstration.act, world, rng)]
    measured = gap.scaled(demonstration.obs).astype(float)
    # Warping would otherwise chase the noise, and hide it.
    smooth = np.ascontiguousarray(savgol_filter(measured, 9, 2, axis=0))
    best = min(
        (gap.scaled(run.obs).astype(float) for run in runs),
        key=lambda run: dtw_ndim.distance_fast(smooth, run, window=BAND),
    )
    ours, theirs = np.array(dtw_ndim.warping_path(smooth, best, window=BAND, use_c=True)).T
    # A staircase in time would itself look like noise.
    times = savgol_filter(np.bincount(ours, theirs) / np.bincount(ours), 15, 1)
    simulated = np.stack([np.interp(times, np.arange(len(best)), one) for one in best.T], axis=1)
    return Aligned(simulated, measured - simulated)


def _replays(actions: Rows, world: World, rng: np.random.Generator) -> list[Episode]:
    def start(seeds: Sequence[int]) -> Actor:
        remaining = iter(actions)
        return lambda _: np.tile(next(remaining), (len(seeds), 1))

    seeds = rng.integers(2**31, size=BATCH).tolist()
    runs = run_episodes(world.simulator(BATCH), start, seeds, longest=len(actions))
    return [run.episode for run in runs]
