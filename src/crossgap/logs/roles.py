"""Find the channels that are exact: commands, and copies of the policy's own actions."""

from collections.abc import Sequence

import numpy as np

from crossgap.channels import Role, Spec
from crossgap.logs.episode import Episode
from crossgap.logs.windows import thinned

_OLDEST_ACTION = 16
_SHORTEST_HOLD = 10  # ticks


def detect_roles(episodes: Sequence[Episode], spec: Spec) -> dict[str, Role]:
    """An action older than the previous one is exact too, and counts as a command."""
    roles: dict[str, Role] = {}
    some = thinned(episodes)
    for age in range(_OLDEST_ACTION, 0, -1):
        for channel in _copies_of_actions(some, age):
            roles[spec.obs[channel]] = "previous_action" if age == 1 else "command"
    for channel, name in enumerate(spec.obs):
        if name not in roles and _is_command([episode.obs[:, channel] for episode in episodes]):
            roles[name] = "command"
    return {name: roles[name] for name in spec.obs if name in roles}


def _copies_of_actions(episodes: Sequence[Episode], age: int) -> list[int]:
    pairs = [(e.obs[age:], e.act[:-age]) for e in episodes if e.act is not None and len(e) > age]
    if not pairs:
        return []
    readings, actions = (np.concatenate(side) for side in zip(*pairs, strict=True))
    rows = np.linspace(0, len(readings) - 1, min(len(readings), 2000)).astype(int)
    readings, actions = readings[rows], actions[rows]
    copies = []
    for action in actions.T:
        # Logs round their numbers, and lose the odd row.
        equal = abs(readings - action[:, None]) <= 1e-3 * action.std()
        if action.std() > 0:
            unusual = action != np.median(action)
            copies += np.flatnonzero(equal[unusual].mean(axis=0) > 0.98).tolist()
    return copies


def _is_command(runs: list[np.ndarray]) -> bool:
    """A command is held for long, and then jumps to any other value.

    A quantised sensor creeps or flickers between neighbouring levels. A stuck one never moves, or
    moves at every tick until it sticks. A contact switch has two levels, so it stays a sensor.
    """
    changes = [np.flatnonzero(np.diff(run)) + 1 for run in runs]
    holds = np.concatenate([np.diff(rows, prepend=0) for rows in changes])
    if len(holds) and np.quantile(holds, 0.2) < _SHORTEST_HOLD:
        return False
    if len(levels := np.unique(np.concatenate(runs))) < 3:
        return False
    spacing = np.diff(levels)
    on_a_grid = np.allclose(spacing / spacing.min(), np.round(spacing / spacing.min()), atol=0.02)
    if not len(holds):
        return not (on_a_grid and np.ptp(levels) < 0.1 * np.abs(levels).max())
    jumps = np.concatenate([abs(r[c] - r[c - 1]) for r, c in zip(runs, changes, strict=True)])
    creeps = on_a_grid and np.mean(jumps < 1.5 * spacing.min()) > 0.8
    # A slow sensor that is held between its samples moves little at each of them.
    return not creeps and bool(np.median(jumps) > 0.4 * np.concatenate(runs).std())
