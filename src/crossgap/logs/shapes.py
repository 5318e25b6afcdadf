"""What each channel of a set of logs looks like, taken alone."""

from collections.abc import Sequence

import numpy as np

from crossgap.logs.relations import Table


class Shape:
    """Each channel's distribution, and whether it moves smoothly or is mostly noise."""

    def __init__(self, runs: Sequence[Table]) -> None:
        joined = np.concatenate(runs)
        self.quantiles = np.quantile(joined, np.linspace(0.02, 0.98, 25), axis=0).T
        self.mean, self.spread = joined.mean(axis=0), joined.std(axis=0)
        self.size = np.hypot(self.mean, self.spread)
        self.motion = np.concatenate([run - run.mean(axis=0) for run in runs]).std(axis=0)
        steps = np.concatenate([np.diff(run, axis=0) for run in runs]).std(axis=0)
        self.roughness = steps / np.maximum(self.motion, 1e-30)
        self.moves = (self.motion > 0) & (self.roughness < 0.6)
