"""The paper's Figures 6 and 7."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from crossgap.report.panels import BLUE, GREEN, ORANGE, add_legend, panels
from crossgap.report.picture_plots import error_map
from crossgap.studies.grasping.plan import CANONICAL, PUBLISHED, ROWS, STANDIN, WITHIN, Row
from crossgap.studies.grasping.results import Results


def distances(results: Results, bars: Mapping[str, Row | str]) -> Figure:
    figure, (axis,) = panels(["Mean distance of the hand, in cm"])
    figure.set_figheight(3.8)
    figure.subplots_adjust(bottom=0.16, top=0.84)
    for place, which in enumerate(bars.values()):
        values = [one["distance_cm"] for one in results.runs(which)]
        axis.bar(place, np.mean(values), color=BLUE if isinstance(which, Row) else GREEN, alpha=0.6)
        axis.plot(
            [place] * len(values), values, ".", color="black", label="_" * bool(place) + "A repeat"
        )
    theirs = [PUBLISHED.get(which) if isinstance(which, Row) else None for which in bars.values()]
    axis.plot(np.array(theirs, float), "D", color=ORANGE, label="The paper, on its own data")
    axis.set_xticks(range(len(bars)), [name.replace(" ", "\n") for name in bars])
    add_legend(figure)
    return figure


def places(results: Results) -> Figure:
    best = min((row for row in ROWS if row.tested == WITHIN), key=lambda row: results.of(row).mean)
    shown: dict[str, Row | str] = {
        f"The paper's best: {results.name(best)}": best,
        "Default, on canonical": CANONICAL,
        "Default, on the stand-in": STANDIN,
    }
    figure, axes = panels(list(shown), "x, in m")
    figure.set_figheight(4.4)
    figure.subplots_adjust(bottom=0.11, top=0.86)
    for axis, which in zip(axes, shown.values(), strict=True):
        error_map(axis, *np.array(results.runs(which)[0]["places"]))
    axes[0].set_ylabel("y, in m", fontsize=8)
    add_legend(figure)
    return figure
