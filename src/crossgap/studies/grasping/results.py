"""The study's scores, over repeats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from crossgap.stats.intervals import Interval, mean_interval
from crossgap.studies.grasping.plan import ACROSS, Plan, Row

Scores = Mapping[str, Any]  # as from `runs.scores`


@dataclass(frozen=True)
class Results:
    plan: Plan
    papers: Mapping[Row, Sequence[Scores]]
    default: Sequence[Mapping[str, Scores]]  # for each seed, by the set that it was tested on
    searches: Mapping[str, Sequence[Mapping[str, Any]]]

    def runs(self, which: Row | str) -> Sequence[Scores]:
        """Those of a row of the paper's, or of the default network on a set."""
        return (
            self.papers[which] if isinstance(which, Row) else [one[which] for one in self.default]
        )

    def of(self, which: Row | str, metric: str = "distance_cm") -> Interval:
        return mean_interval([one[metric] for one in self.runs(which)])

    def name(self, row: Row) -> str:
        return f"{row.data} {self.plan.count(row)}"

    def winner(self, data: str) -> Mapping[str, Any]:
        return next(one for one in self.searches[data] if one["best"])

    @property
    def best_recipe(self) -> Row:
        return min(
            (row for row in self.papers if row.tested == ACROSS), key=lambda row: self.of(row).mean
        )
