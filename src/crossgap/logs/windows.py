"""Overlapping windows of episodes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from crossgap.logs.episode import Episode


class Windows(NamedTuple):
    obs: Float[np.ndarray, "windows steps obs"]
    act: Float[np.ndarray, "windows steps act"] | None
    stage: Float[np.ndarray, " windows"]  # of each window's middle: 0 to 1 through its episode


def usual_length(episodes: Sequence[Episode]) -> int:
    """The greatest window length that leaves out no more than a quarter of the rows."""
    lengths = np.sort([len(episode) for episode in episodes])
    return int(lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 4, side="right")])


def stretches(episodes: Sequence[Episode], longest: int, shortest: int) -> list[Episode]:
    return [
        episode.part(start, longest)
        for episode in episodes
        for start in range(0, len(episode) - shortest + 1, longest)
    ]


def thinned(episodes: Sequence[Episode], rows: int = 250_000) -> list[Episode]:
    """Of longer logs, evenly spread stretches."""
    every = -(-sum(map(len, episodes)) // rows)
    return list(episodes) if every <= 1 else stretches(episodes, 1000, 2)[::every]


def sample_windows(
    episodes: Sequence[Episode], length: int, count: int, rng: np.random.Generator
) -> Windows:
    """Windows around evenly spread rows, so that an episode's ends count as much as its middle."""
    usable = [episode for episode in episodes if len(episode) >= length]
    lengths = np.array([len(episode) for episode in usable])
    ends = np.cumsum(lengths)
    rows = ((rng.permutation(count) + rng.random(count)) * ends[-1] / count).astype(int)
    which = np.searchsorted(ends, rows, side="right")
    starts = np.clip(rows - (ends - lengths)[which] - length // 2, 0, lengths[which] - length)
    picks = [
        (usable[index], slice(start, start + length))
        for index, start in zip(which, starts, strict=True)
    ]
    actions = [episode.act[span] for episode, span in picks if episode.act is not None]
    return Windows(
        np.stack([episode.obs[span] for episode, span in picks]),
        np.stack(actions) if len(actions) == count else None,
        (starts + length / 2) / lengths[which],
    )


def histories(
    windows: Float[np.ndarray, "windows steps obs"], depth: int
) -> Float[np.ndarray, "rows history"]:
    """Each step's last `depth` readings, newest first, padded with the window's first one."""
    earlier = np.maximum(np.arange(windows.shape[1])[:, None] - np.arange(depth), 0)
    return windows[:, earlier].reshape(-1, depth * windows.shape[2])
