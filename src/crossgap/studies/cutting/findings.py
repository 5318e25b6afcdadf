"""The study's replications as a verdict, tables and the paper's figures."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from crossgap.jobs.compare import Comparison, compare
from crossgap.report.page import Section
from crossgap.report.text import aligned
from crossgap.stats.intervals import Interval, mean_interval
from crossgap.studies.cutting import translator_plots, trial_plots
from crossgap.studies.cutting.claims import outcomes
from crossgap.studies.cutting.plan import (
    AS_PUBLISHED,
    MAIN,
    NEW_ENCODER,
    OTHER_SENSOR,
    SAVED_ENCODER,
    STRATEGIES,
)
from crossgap.studies.cutting.replication import Replication
from crossgap.studies.cutting.trials import METRICS
from crossgap.tasks.cutting.cases import CASES

TESTED = ("baseline", "expert", *AS_PUBLISHED, "style", "auto")


@dataclass(frozen=True)
class CuttingFindings:
    seeds: Sequence[Replication]
    variants: Sequence[str]
    quick: bool = False

    @functools.cached_property
    def comparison(self) -> Comparison:
        in_order = pl.concat(self.trials().filter(strategy=name) for name in TESTED)
        return compare(in_order, metrics=METRICS)

    def over_seeds(self, measure: Callable[..., float], *given: str | None) -> Interval:
        return mean_interval([measure(one, *given) for one in self.seeds])

    def closed(self, name: str, case: str | None = None) -> Interval:
        return self.over_seeds(Replication.closed, name, case)

    def rival(self, case: str) -> str:
        """The best of the paper's four methods, under either preset."""
        return max(MAIN, key=lambda name: self.closed(name, case).mean)

    def verdict(self) -> list[str]:
        left = [
            f"{1 - self.closed('auto', case).mean:.0%} against "
            f"{1 - self.closed(self.rival(case), case).mean:.0%} ({self.rival(case)}) in the "
            f"{case} case"
            for case in CASES
        ]
        tested = [one for one in outcomes(self.seeds) if one.tested]
        said = [
            f"auto closes {self.closed('auto').brief()} of the gap, style "
            f"{self.closed('style').brief()}, and style as published "
            f"{self.closed('style_paper').brief()}.",
            f"Of the gap, auto leaves {'; '.join(left)}. Each is beside the best of the paper's "
            "four methods.",
            f"Of {len(tested)} claims of the paper that were tested, "
            f"{sum(one.holds for one in tested)} held. The rig is a simulated "
            "stand-in for the paper's robot.",
        ]
        if small := [f"{c}, seed {s.seed}" for s in self.seeds for c in CASES if not s.counts(c)]:
            said.append(f"The gap is too small or noisy to count in: {'; '.join(small)}.")
        if self.quick:
            said.append("This was a quick run, with short training: do not quote it.")
        return said

    def summary(self) -> str:
        return "\n".join([*self.verdict(), "", aligned(self._closed_table(STRATEGIES))])

    def trials(self) -> pl.DataFrame:
        return pl.concat([one.trials for one in self.seeds])

    def figures(self) -> dict[str, Any]:
        def scores(name: str) -> dict[str, Any]:
            return {
                "gap_closed": {c or "mean": self.closed(name, c)._asdict() for c in (*CASES, None)},
                "jerk": self.over_seeds(Replication.jerk, name)._asdict(),
                "real_windows_used": [one.policies[name].get("real_used") for one in self.seeds],
            }

        return {
            "quick": self.quick,
            "seeds": [one.seed for one in self.seeds],
            "verdict": self.verdict(),
            "policies": {name: scores(name) for name in (*STRATEGIES, *self.variants)},
            "returns": {
                name: {case: [one.mean_return(name, case) for one in self.seeds] for case in CASES}
                for name in (*STRATEGIES, *self.variants, "oracle")
            },
            "claims": [one._asdict() for one in outcomes(self.seeds)],
            "sizes": [one.sizes for one in self.seeds],
            "statistics": self.comparison.figures(),
        }

    def sections(self) -> list[Section]:
        first, names = self.seeds[0], (*STRATEGIES, "oracle")
        returns = [["Policy", *CASES]] + [
            [n, *(self.over_seeds(Replication.mean_return, n, c).brief("{:.2f}") for c in CASES)]
            for n in names
        ]
        reuse = [["Policy", "Return"]] + [
            [n, self.over_seeds(Replication.mean_return, n, OTHER_SENSOR).brief("{:.2f}")]
            for n in ("expert", NEW_ENCODER, SAVED_ENCODER)
        ]
        tests, *evidence = self.comparison.sections()
        return [
            Section(
                "Gap closed",
                "(Policy − expert) / (oracle − expert) in return, on the same fresh episodes and "
                "capped at 100%. Intervals are 95% t intervals over seeds. Names that end in "
                "_paper have the paper's networks and student. Jerk is a share of an action's "
                "range.",
                self._closed_table(STRATEGIES),
            ),
            Section("Returns", "The means behind those shares.", returns),
            Section(
                "The paper's claims",
                "Each seed repeats the paper's experiment, with its five strategies and its tests. "
                "A claim holds if it is true in most seeds. BC is gp_paper.",
                [("Claim", "Here"), *((one.claim, one.verdict) for one in outcomes(self.seeds))],
            ),
            Section(
                "Options of style",
                "Each row changes one thing in the default. real_N has N trajectories of the rig.",
                self._closed_table(("style", *self.variants)),
            ),
            Section(
                "A saved encoder on a new gap", "Planar cuts with a worse force sensor.", reuse
            ),
            Section(
                "Window length and latent size",
                "Small encoders, a line for each seed. The error is in spreads, on unseen runs.",
                figure=translator_plots.sizes([one.sizes for one in self.seeds]),
            ),
            *_translator_figures(first),
            *(
                Section(f"Figure 7: {box.title}", box.text, figure=box.figure)
                for box in evidence
                if box.figure
            ),
            *_trial_figures(first),
            tests,
            *(one for one in evidence if not one.figure),
        ]

    def _closed_table(self, names: Sequence[str]) -> list[list[str]]:
        table = [["Policy", *CASES, "Mean", "Jerk", "Real windows used"]]
        for name in names:
            used = [one.policies[name].get("real_used") or 0 for one in self.seeds]
            pairs = all(used) and (name.startswith("style") or name in self.variants)
            table.append(
                [
                    name,
                    *(self.closed(name, case).brief() for case in (*CASES, None)),
                    f"{self.over_seeds(Replication.jerk, name).mean:.1%}",
                    f"{np.mean(used):.0%}" if pairs else "",
                ]
            )
        return table


def _translator_figures(one: Replication) -> list[Section]:
    if one.views is None:
        return []
    return [
        Section(
            "Figure 3: the content weight",
            "Unweighted losses after optimising: the mean and range of five batches. The dotted "
            "line is the paper's choice.",
            figure=translator_plots.weight_sweep(one.views),
        ),
        Section(
            "Figure 4: convergence",
            "256 pairs, with the paper's settings.",
            figure=translator_plots.convergence(one.views),
        ),
        Section(
            "Figure 5: pairings",
            "A t-SNE of the paper's codes: simulated windows in blue, and the rig's in red. Darker "
            "is nearer to the other domain, and a red area grows with its matches.",
            figure=translator_plots.pairings(one.views),
        ),
    ]


def _trial_figures(one: Replication) -> list[Section]:
    text = f"The first trial of seed {one.seed}."
    traces = [
        Section(
            f"Figure 8: actions on {material} ({case})",
            text,
            figure=trial_plots.actions(one.cases[case], material),
        )
        for case in CASES
        for material in ("foam", "mica")
    ]
    paths = trial_plots.tool_paths(one.cases["curved"])
    return [*traces, Section("Figure 9: tool paths on curved plates", text, figure=paths)]
