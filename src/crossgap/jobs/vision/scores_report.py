"""A model's scores as a verdict, a table and plots."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from crossgap.perception.scene import POSITION
from crossgap.perception.scoring import Scores
from crossgap.report.page import Section
from crossgap.report.panels import BLUE, GREY, add_legend, panels
from crossgap.report.picture_plots import error_map, gallery, mark

WORST = 8


def verdict(scores: Scores, what: str) -> list[str]:
    figures, said = scores.figures(), []
    if not figures["answered"]:
        said.append(f"The model found the object in none of the {what} that show it.")
    else:
        sizes = _sizes(figures)
        named = {name: one["mean"] for name, one in sizes.items() if name not in POSITION}
        means = ", ".join(f"{_size(name, mean)} in {name}" for name, mean in named.items())
        means = means.replace(" in distance_m", "")
        said.append(f"On {figures['answered']} {what}, the mean error is {means}.")
        if distance := figures.get("distance_m"):
            said.append(
                f"The worst distance is {_size('_m', distance['worst'])}. The constant offset is "
                f"{_size('_m', distance['offset'])}, and the scatter about it "
                f"{_size('_m', distance['scatter'])}."
            )
            if distance["offset"] > 1.5 * distance["scatter"]:
                said.append("Most of the error is that offset: run `crossgap vision calibrate`.")
        if poor := [
            name for name, one in sizes.items() if one["mean"] > 0.7 * one["always_the_mean"] > 0
        ]:
            said.append(
                f"For {', '.join(poor)}, it does little better than always answering the mean."
            )
    kinds = {"visible": "show the object", "partly": "show only a part", "absent": "lack it"}
    flags = [
        f"{figures[kind]['flagged']} of the {figures[kind]['images']} that {words}"
        for kind, words in kinds.items()
        if figures[kind]["images"]
    ]
    return [*said, f"It flagged {', and '.join(flags)}."]


def table(scores: Scores) -> list[list[str]]:
    rows = [
        ["Error", "Mean (95% interval)", "Median", "Worst", "Offset", "Scatter", "Always the mean"]
    ]
    for name, one in _sizes(scores.figures()).items():
        interval = f" ({_size(name, one['low'])} to {_size(name, one['high'])})" * bool(
            np.isfinite(one["low"])
        )
        others = ("median", "worst", "offset", "scatter", "always_the_mean")
        rows.append(
            [name, _size(name, one["mean"]) + interval, *(_size(name, one[key]) for key in others)]
        )
    return rows


def sections(
    scores: Scores, names: Sequence[str], photo: Callable[[int], np.ndarray]
) -> list[Section]:
    found = []
    if scores.answered.any():
        text = (
            "Over the images that show the object and were not flagged. The offset is the mean "
            "signed error, and the scatter is the mean error without it."
        )
        found.append(Section("Errors", text, table(scores)))
        found.append(
            Section("Where it errs", "Each error, in its target's units.", figure=_maps(scores))
        )
    # First the answers where there was nothing, then the worst answers, then needless flags.
    order = np.argsort(-np.nan_to_num(scores.badness))
    groups = (
        scores.absent & ~scores.flagged,
        ~scores.absent & ~scores.flagged,
        scores.visible & scores.flagged,
    )
    wrongly, worst, needless = (order[group[order]].tolist() for group in groups)
    if cases := [
        *wrongly[:2],
        *worst[: WORST - len(wrongly[:2]) - len(needless[:2])],
        *needless[:2],
    ]:
        text = "A green ring is the label and a magenta cross the answer, from the usual camera."
        found.append(Section("The worst cases", text, figure=_cases(scores, cases, names, photo)))
    return found


def _sizes(figures: dict[str, Any]) -> dict[str, dict[str, float]]:
    return ({"distance_m": figures["distance_m"]} if "distance_m" in figures else {}) | figures.get(
        "targets", {}
    )


def _size(name: str, value: float) -> str:
    if name.endswith("_m"):
        return f"{100 * value:.2f} cm"
    return f"{value:.1f}°" if name.endswith("_deg") else f"{value:.3g}"


def _maps(scores: Scores) -> Figure:
    names, flat = scores.description.targets, scores.positions[:2]
    truth, errors = scores.labels[scores.answered], scores.errors[scores.answered]
    maps = [f"{names[flat[1]]} against {names[flat[0]]}", "Their errors"] if len(flat) == 2 else []
    figure, axes = panels(
        [*maps, *(f"Error against true {name}" for name in names)],
        columns=2 if len(names) < 3 else 3,
    )
    figure.set_figheight(1.5 * figure.get_figheight())
    if maps:
        error_map(axes[0], truth[:, flat], (truth + errors)[:, flat])
        axes[1].plot(*errors[:, flat].T, ".", color=BLUE, markersize=3)
        axes[1].axvline(0, color=GREY, linewidth=0.6)
        axes[1].set_aspect("equal", adjustable="datalim")
        add_legend(figure)
    for axis, true, error in zip(axes[len(maps) :], truth.T, errors.T, strict=True):
        axis.plot(true, error, ".", color=BLUE, markersize=3)
    for axis in axes[bool(maps) :]:
        axis.axhline(0, color=GREY, linewidth=0.6)
    return figure


def _cases(
    scores: Scores, cases: list[int], names: Sequence[str], photo: Callable[[int], np.ndarray]
) -> Figure:
    stated, titles, errors = scores.description, [], scores.errors
    for index in cases:
        largest = np.abs(errors[index]).argmax()
        if scores.absent[index]:
            off = "absent"
        elif scores.positions:
            off = f"{_size('_m', scores.distances[index])} off"
        else:
            off = f"{_size(stated.targets[largest], abs(errors[index, largest]))} off"
        titles.append(f"{names[index][-32:]}\n{off}, confidence {scores.confidence[index]:.2f}")
    figure, axes = gallery([photo(index) for index in cases], titles)
    for axis, index in zip(axes, cases, strict=True) if scores.positions else ():
        points = np.tile(np.subtract(stated.anchor, (0, 0, stated.lift)), (2, 1))
        for column in scores.positions:
            axis_of = POSITION.index(stated.targets[column])
            points[:, axis_of] = scores.labels[index, column], scores.predicted[index, column]
        points[:, 2] += stated.lift
        mark(axis, *stated.lens.project(stated.camera.sees(points))[:, None])
    return figure
