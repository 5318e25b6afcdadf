"""The study's results as a verdict, and the paper's tables and figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from crossgap.perception.paper import Architecture
from crossgap.report.page import Section
from crossgap.report.picture_plots import gallery
from crossgap.report.text import aligned
from crossgap.studies.grasping import plots
from crossgap.studies.grasping.claims import CLAIMS
from crossgap.studies.grasping.pictures import Pictures
from crossgap.studies.grasping.plan import (
    ACROSS,
    CANONICAL,
    EMPTY,
    PUBLISHED,
    ROWS,
    SIMULATED,
    STANDIN,
    WINNERS,
    WITHIN,
    Row,
)
from crossgap.studies.grasping.results import Results

METRICS = ("loss", "distance_cm", "valid", "outer_over_centre")


@dataclass(frozen=True)
class GraspingFindings:
    results: Results
    hands: Pictures
    samples: Pictures
    quick: bool = False

    def verdict(self) -> list[str]:
        found, best, held = self.results, self.results.best_recipe, self._held()
        ours, theirs = (found.of(which).brief("{:.2f}") for which in (STANDIN, best))
        return [
            f"On the stand-in, the default network's hand is {ours} cm off, and that of the "
            f"paper's best recipe ({found.name(best)}) {theirs} cm.",
            f"On the canonical set they are {found.of(CANONICAL).mean:.2f} cm and "
            f"{found.of(Row(WITHIN, CANONICAL, 2)).mean:.2f} cm off. No network can do much better "
            "than 2.15 cm, since the hand's height cannot be seen.",
            f"The default network flags {found.of(EMPTY, 'flagged').mean:.1%} of the stand-in's "
            f"empty scenes, and {found.of(STANDIN, 'flagged').mean:.1%} of its others.",
            f"Of {len(held)} claims of the paper, {sum(held.values())} held. The stand-in is "
            "simulated: Mitsuba's renders take the place of the paper's real photos.",
            *["This was a quick run, with short training: do not quote it."] * self.quick,
        ]

    def summary(self) -> str:
        tables = (aligned(self._table(self._rows(tested))) for tested in (WITHIN, ACROSS))
        return "\n".join(
            self.verdict()
        ) + "\n\nWithin each set:\n{}\n\nOn the stand-in:\n{}".format(*tables)

    def trials(self) -> pl.DataFrame:
        found = self.results
        rows: dict[Row | str, tuple[str, str, int, str]] = {
            row: (
                "paper",
                row.data,
                found.plan.count(row),
                row.data if row.tested == WITHIN else STANDIN,
            )
            for row in ROWS
        }
        rows |= {
            name: ("default", "everything", found.plan.tiles, name)
            for name in (*SIMULATED, STANDIN)
        }
        return pl.DataFrame(
            {
                "network": network,
                "trained_on": data,
                "images": count,
                "tested_on": tested,
                "repeat": repeat,
            }
            | {key: one.get(key, 0.0) for key in (*METRICS, "flat_cm", "reach", "flagged")}
            for which, (network, data, count, tested) in rows.items()
            for repeat, one in enumerate(found.runs(which))
        )

    def figures(self) -> dict[str, Any]:
        found = self.results
        return {
            "quick": self.quick,
            "verdict": self.verdict(),
            **{
                tested: {
                    name: {key: found.of(which, key)._asdict() for key in METRICS}
                    for name, which in self._rows(tested).items()
                }
                for tested in (WITHIN, ACROSS)
            },
            "flagged": {
                name: found.of(name, "flagged")._asdict() for name in (*SIMULATED, STANDIN, EMPTY)
            },
            "searches": found.searches,
            "claims": self._held(),
        }

    def sections(self) -> list[Section]:
        found, search, (within, across) = (
            self.results,
            self.results.plan.search,
            map(self._rows, (WITHIN, ACROSS)),
        )
        claims = [
            (claim, "Held" if held else "Did not hold") for claim, held in self._held().items()
        ]
        return [
            Section(
                "Table 1: architectures",
                "Filters, units and epochs. The other tables use the paper's winners. Our search "
                f"has {search.trials} trials on {search.images} images, in {search.folds} folds.",
                [
                    ("Set", "The paper's winner", "Our winner", "Its loss"),
                    *map(self._winners, WINNERS),
                ],
            ),
            Section(
                "Table 2: within each set",
                "Means with 95% t intervals, over folds, or over the default network's seeds. That "
                "network trains on none of these images. The last ratio is the error in the "
                "workspace's outer fifth over that in its central fifth.",
                self._table(within),
            ),
            Section(
                "Figure 6a: distances within each set", "", figure=plots.distances(found, within)
            ),
            Section(
                "Figure 6b: true and predicted places",
                "The palm, from above.",
                figure=plots.places(found),
            ),
            Section(
                "Table 3: on the stand-in",
                "Over repeats. The row that is trained on the stand-in itself is cross-validated.",
                self._table(across),
            ),
            Section(
                "Figure 7: distances on the stand-in", "", figure=plots.distances(found, across)
            ),
            Section(
                "The paper's claims",
                'Each compares means. "Real" is the stand-in here.',
                [("Claim", "Here"), *claims],
            ),
            Section(
                "Figure 3: the hand's angle",
                "From the baseline, on the left.",
                figure=_gallery(self.hands),
            ),
            Section(
                "Figures 2 and 4: the sets",
                "The crop of the right eye's image.",
                figure=_gallery(self.samples),
            ),
        ]

    def _held(self) -> dict[str, bool]:
        return {claim: bool(question(self.results)) for claim, question in CLAIMS.items()}

    def _rows(self, tested: str) -> dict[str, Row | str]:
        rows = [row for row in ROWS if row.tested == tested] + [Row(WITHIN, STANDIN, 2)] * (
            tested == ACROSS
        )
        ours = SIMULATED if tested == WITHIN else (STANDIN,)
        return {
            **{self.results.name(row): row for row in rows},
            **{f"default, {name}": name for name in ours},
        }

    def _table(self, rows: Mapping[str, Row | str]) -> list[list[str]]:
        table = [
            ["Model", "Loss", "Distance, cm", "Valid poses", "Outer / centre", "The paper, cm"]
        ]
        for name, which in rows.items():
            theirs = PUBLISHED.get(which) if isinstance(which, Row) else None
            loss, distance, valid, ratio = (self.results.of(which, key) for key in METRICS)
            cells = (
                loss.brief("{:.2e}"),
                distance.brief("{:.2f}"),
                f"{valid.mean:.1%}",
                f"{ratio.mean:.2f}",
            )
            table.append([name, *cells, f"{theirs:.2f}" if theirs else ""])
        return table

    def _winners(self, data: str) -> tuple[str, ...]:
        ours = self.results.winner(data)
        sizes = (WINNERS[data], [ours[key] for key in Architecture._fields])
        return (data, *(", ".join(map(str, one)) for one in sizes), f"{ours['loss']:.2e}")


def _gallery(pictures: Pictures) -> Figure:
    titles, images = zip(*pictures, strict=True)
    return gallery(images, titles)[0]
