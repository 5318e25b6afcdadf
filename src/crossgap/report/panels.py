"""The grid of small plots that every figure is made of."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#7a7a7a"


def panels(titles: Sequence[str], xlabel: str = "", columns: int = 3) -> tuple[Figure, list[Axes]]:
    """One titled plot per name. Titles are users' text, so `$` never starts mathematics."""
    columns = min(columns, len(titles))
    rows = math.ceil(len(titles) / columns)
    height = 2.1 * rows + 0.6
    figure = Figure(figsize=(10, height))
    # Fixed margins: a layout engine would draw every panel twice.
    figure.subplots_adjust(0.07, 0.55 / height, 0.98, 1 - 0.65 / height, wspace=0.3, hspace=0.55)
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(len(titles))]
    for axis, title in zip(axes, titles, strict=True):
        axis.set_title(
            title if len(title) <= 40 else "…" + title[-39:], fontsize=9, parse_math=False
        )
        axis.tick_params(labelsize=8)
        axis.spines[["top", "right"]].set_visible(False)
    for axis in axes[-columns:]:
        axis.set_xlabel(xlabel, fontsize=8)
    return figure, axes


def add_legend(figure: Figure) -> None:
    """One legend above all panels, from the first panel's labels."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="upper center", ncols=len(labels), frameon=False, fontsize=9)
