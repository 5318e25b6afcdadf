"""The paper's findings, each as a question to the means over repeats."""

from collections.abc import Callable
from itertools import pairwise

from crossgap.studies.grasping.plan import (
    ACROSS,
    ANGLES,
    CANONICAL,
    COLOURS,
    ROWS,
    SIMULATED,
    STANDIN,
    WITHIN,
    Row,
)
from crossgap.studies.grasping.results import Results

RANDOMISED = (COLOURS, ANGLES)
_WITHIN = [row for row in ROWS if row.tested == WITHIN]


def _mean(
    found: Results, tested: str, data: str, metric: str = "distance_cm", size: int = 2
) -> float:
    return found.of(Row(tested, data, size), metric).mean


def _trend(tested: str, metric: str, sign: int) -> Callable[[Results], bool]:
    def ask(found: Results) -> bool:
        means = (_mean(found, tested, CANONICAL, metric, size) for size in range(3))
        return all(sign * (later - earlier) > 0 for earlier, later in pairwise(means))

    return ask


def _by_loss(found: Results) -> list[str]:
    return [row.data for row in sorted(_WITHIN, key=lambda row: found.of(row, "loss").mean)]


def _growth(found: Results, data: str) -> float:
    return _mean(found, ACROSS, data) - _mean(found, ACROSS, data, size=0)


CLAIMS: dict[str, Callable[[Results], bool]] = {
    "The colour and real sets need more filters than the other two": lambda found: (
        min(found.winner(data)["first_filters"] for data in (COLOURS, STANDIN))
        > max(found.winner(data)["first_filters"] for data in (CANONICAL, ANGLES))
    ),
    "Within its set, every model gives over 90% valid poses": lambda found: all(
        found.of(row, "valid").mean > 0.9 for row in _WITHIN
    ),
    "The real set has the lowest loss": lambda found: _by_loss(found)[0] == STANDIN,
    "The randomised sets have the highest losses": lambda found: (
        set(_by_loss(found)[-2:]) == set(RANDOMISED)
    ),
    "More canonical images shorten the distance": _trend(WITHIN, "distance_cm", -1),
    "Every canonical model comes closer than the real set's": lambda found: all(
        _mean(found, WITHIN, CANONICAL, size=size) < _mean(found, WITHIN, STANDIN)
        for size in range(3)
    ),
    "The randomised sets' models stay further off than the real set's": lambda found: all(
        _mean(found, WITHIN, data) > _mean(found, WITHIN, STANDIN) for data in RANDOMISED
    ),
    "Predictions gravitate to the centre, and err more at the edge": lambda found: all(
        found.of(row, "reach").mean < 1 < found.of(row, "outer_over_centre").mean for row in _WITHIN
    ),
    "On real photos, most losses rise greatly (tested as threefold)": lambda found: (
        sum(
            _mean(found, ACROSS, data, "loss") >= 3 * _mean(found, WITHIN, data, "loss")
            for data in SIMULATED
        )
        >= 2
    ),
    "More canonical images transfer worse": _trend(ACROSS, "distance_cm", 1),
    "More canonical images give fewer valid poses on real photos": _trend(ACROSS, "valid", -1),
    "Both full randomised sets transfer better than the canonical one": lambda found: all(
        _mean(found, ACROSS, data) < _mean(found, ACROSS, CANONICAL) for data in RANDOMISED
    ),
    "Randomisation softens the harm of more images": lambda found: (
        max(0, *(_growth(found, data) for data in RANDOMISED)) < _growth(found, CANONICAL)
    ),
    "The smallest colour set transfers best": lambda found: (
        found.best_recipe == Row(ACROSS, COLOURS, 0)
    ),
}
