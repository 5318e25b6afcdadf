"""The benchmark's trials as a verdict, tables and plots."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from crossgap.report.page import Section
from crossgap.report.text import aligned
from crossgap.stats.intervals import Interval, mean_interval
from crossgap.studies.transfer import plots
from crossgap.studies.transfer.attempts import FROM_LOGS
from crossgap.studies.transfer.baselines import SCORED
from crossgap.studies.transfer.recording import EPISODES
from crossgap.studies.transfer.trials import Trial, closed_over_seeds

ROWS = {
    "random": "Random actions",
    "expert": "Expert",
    "wide": "Wide randomisation",
    "style": "style",
    "twin": "twin",
    "auto": "auto",
    FROM_LOGS: "auto, logs alone",
    "oracle": "Oracle",
}
COMPARED = ("wide", "style", "twin", "auto", FROM_LOGS)


@dataclass(frozen=True)
class Transfer:
    """`curve` holds `auto` on other amounts of logs."""

    main: list[Trial]
    curve: list[Trial]
    quick: bool = False

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(one.task for one in self.main))

    @property
    def counted(self) -> list[str]:
        return list(dict.fromkeys(one.task for one in self.main if one.counts))

    def of(self, row: str, tasks: Sequence[str]) -> list[Trial]:
        return [one for one in self.main if one.row == row and one.task in tasks]

    def closed(self, row: str, tasks: Sequence[str]) -> Interval:
        return closed_over_seeds(self.of(row, tasks))

    def verdict(self) -> list[str]:
        said = ["No task's gap is large enough to count, so there is no mean."]
        if self.counted:
            mean = {row: self.closed(row, self.counted).brief() for row in COMPARED}
            worst = min(self.counted, key=lambda task: self.closed("auto", [task]).mean)
            said = [
                f"auto closes {mean['auto']} of the gap, on average over "
                f"{', '.join(self.counted)}.",
                f"Its worst task is {worst}, at {self.closed('auto', [worst]).mean:.0%}. From logs "
                f"alone it closes {mean[FROM_LOGS]}. Wide randomisation closes {mean['wide']}, "
                f"and style {mean['style']}.",
            ]
        ours = self.of("auto", self.tasks) + self.of(FROM_LOGS, self.tasks)
        said.append(
            f"Of {len(ours)} runs of auto, {sum(one.harmed for one in ours)} ended clearly below "
            f"the expert, and {sum(one.refusal is not None for one in ours)} refused their logs."
        )
        if left_out := [task for task in self.tasks if task not in self.counted]:
            said.append(f"The oracle is too near the expert to count on {', '.join(left_out)}.")
        said.append("Every target is a simulated stand-in for a robot.")
        if self.quick:
            said.append("This was a quick run, with short training and one seed: do not quote it.")
        return said

    def summary(self) -> str:
        return "\n".join([*self.verdict(), "", aligned(self._overview())])

    def sections(self) -> list[Section]:
        overview = Section(
            "Gap closed",
            "(Policy − expert) / (oracle − expert) in return on the target, capped at 100% for "
            f"each task and seed. A method sees {EPISODES} logged episodes and no reward. "
            "Intervals are 95% t intervals over seeds; each dot is a seed.",
            self._overview(),
            plots.by_task([one for one in self.main if one.row in COMPARED], COMPARED, ROWS),
        )
        text = "auto with the simulator, for one seed. Each point is marked with its episodes."
        amount = (
            [Section("How much to record", text, figure=plots.by_minutes(self.curve))]
            if self.curve
            else []
        )
        return [overview, *amount, *map(self._task, self.tasks), *self._refusals()]

    def figures(self) -> dict[str, Any]:
        groups = {task: [task] for task in self.tasks}
        groups |= {"mean": self.counted} if self.counted else {}
        return {
            "quick": self.quick,
            "verdict": self.verdict(),
            "counted": self.counted,
            "gap_closed": {
                row: {name: self.closed(row, tasks)._asdict() for name, tasks in groups.items()}
                for row in COMPARED
            },
            "trials": [one.flat() for one in self.main],
            "curve": [one.flat() for one in self.curve],
        }

    def trials(self) -> pl.DataFrame:
        every = self.main + [one for one in self.curve if one.episodes != EPISODES]
        rows = [one.flat() | {"effects": json.dumps(one.effects)} for one in every]
        return pl.DataFrame(rows, infer_schema_length=None)

    def _overview(self) -> list[list[str]]:
        def line(title: str, tasks: Sequence[str]) -> list[str]:
            return [title, *(self.closed(row, tasks).brief() for row in COMPARED)]

        table = [["Task", *(ROWS[row] for row in COMPARED)]]
        for task in self.tasks:
            table.append(line(task if task in self.counted else f"{task} (not counted)", [task]))
        return table + ([line("Mean", self.counted)] if self.counted else [])

    def _task(self, task: str) -> Section:
        table = [
            ["Policy", "Return", "Least gain over the expert", "Most falls", "Changed", "Seconds"]
        ]
        for row, title in ROWS.items():
            trials = self.of(row, [task])
            returns = [one.total_reward.mean for one in trials]
            falls = [one.falls for one in trials if one.falls]
            changed = [one.changed for one in trials if one.changed is not None]
            seconds = [one.seconds for one in trials if one.seconds is not None]
            table.append(
                [
                    title,
                    str(mean_interval(returns) if len(trials) > 1 else trials[0].total_reward),
                    "" if row == "expert" else str(min(one.gain for one in trials)),
                    max(falls).brief() if falls else "",
                    f"{sum(changed)} of {len(changed)}" if changed else "",
                    f"{np.median(seconds):.0f}" if seconds else "",
                ]
            )
        text = (
            f"All on the same {len(SCORED)} fresh episodes. A return's interval is over seeds "
            "where there are several, and otherwise over episodes. Gain (paired) and falls "
            "(Wilson) are the worst seed's. Seconds are the median of adapt, on one core."
        )
        return Section(task, text, table)

    def _refusals(self) -> list[Section]:
        rows = dict.fromkeys(
            (one.task, ROWS[one.row], str(one.seed), str(one.episodes), one.refusal)
            for one in self.main + self.curve
            if one.refusal is not None
        )
        table = [("Task", "Method", "Seed", "Episodes", "Message"), *rows]
        return [Section("Refusals", "Each is scored as the expert.", table)] if rows else []
