"""Photos, and maps of errors."""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crossgap.report.panels import BLUE, GREY, ORANGE

Places = Float[np.ndarray, "points 2"]


def gallery(
    images: Sequence[np.ndarray], titles: Sequence[str], columns: int = 4
) -> tuple[Figure, list[Axes]]:
    """Titles are users' text, so `$` never starts mathematics."""
    rows, (height, width) = math.ceil(len(images) / columns), images[0].shape[:2]
    caption = 0.06 + 0.17 * max(len(title.splitlines()) for title in titles)
    cell = 10 / columns * height / width
    figure = Figure(figsize=(10, rows * (cell + caption)))
    top = 1 - caption / (rows * (cell + caption))
    figure.subplots_adjust(0, 0, 1, top, wspace=0.03, hspace=caption / cell)
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(len(images))]
    for axis, image, title in zip(axes, images, titles, strict=True):
        axis.imshow(image)
        axis.set_title(title, fontsize=8, parse_math=False, pad=3)
        axis.set_axis_off()
        axis.autoscale(False)
    return figure, axes


def mark(axis: Axes, truth: Places, found: Places) -> None:
    axis.plot(*truth.T, "o", color="lime", markerfacecolor="none", markersize=11)
    axis.plot(*found.T, "+", color="magenta", markersize=11)


def error_map(axis: Axes, truth: Places, found: Places) -> None:
    """A line from each true place to its prediction."""
    ends = np.stack([truth, found, np.full_like(truth, np.nan)], axis=1).reshape(-1, 2)
    axis.plot(*ends.T, color=GREY, linewidth=0.6)
    axis.plot(*truth.T, ".", color=BLUE, markersize=3, label="True")
    axis.plot(*found.T, ".", color=ORANGE, markersize=3, label="Predicted")
    axis.set_aspect("equal", adjustable="datalim")
