"""Run a step function over whole episodes."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float

Rows = Float[np.ndarray, "rows width"]
Step = Callable[[Rows, Rows], tuple[Rows, Rows]]  # (obs, state) -> (action, next_state)


def run_episodes(step: Step, state_width: int, episodes: Sequence[Rows], batch: int) -> list[Rows]:
    """Each episode's actions from a zero state, with at most `batch` rows in a call."""
    if not len(episodes):
        return []
    obs = np.concatenate(episodes, dtype=np.float32)
    lengths = np.array([len(episode) for episode in episodes])
    ends = np.cumsum(lengths)
    if not state_width:
        chunks = np.split(obs, range(batch, len(obs), batch))
        actions = np.concatenate([step(chunk, chunk[:, :0])[0] for chunk in chunks])
        return np.split(actions, ends[:-1])

    rows, results = [], []
    by_length = np.argsort(lengths)
    for group in np.split(by_length, range(batch, len(episodes), batch)):
        state = np.zeros((len(group), state_width), np.float32)
        for tick in range(lengths[group].max()):
            # A finished episode stays in the batch, so that a compiled `step` sees one shape.
            running = tick < lengths[group]
            row = np.minimum(ends[group] - lengths[group] + tick, ends[group] - 1)
            action, state = step(obs[row], state)
            rows.append(row[running])
            results.append(np.asarray(action)[running])
    return np.split(np.concatenate(results)[np.argsort(np.concatenate(rows))], ends[:-1])
