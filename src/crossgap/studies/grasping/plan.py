"""What the study compares, what the paper found, and what each part may spend."""

from dataclasses import dataclass
from typing import NamedTuple

from crossgap.perception import training
from crossgap.perception.paper import Architecture

CANONICAL, COLOURS, ANGLES, STANDIN, EMPTY = "canonical", "colours", "angles", "stand-in", "empty"
SIMULATED = (CANONICAL, COLOURS, ANGLES)
WITHIN, ACROSS = "within", "across"

# The paper's section 4.2. Its real photos' winner serves the stand-in.
WINNERS = {
    CANONICAL: Architecture(8, 16, 64, 512, 110),
    COLOURS: Architecture(64, 32, 64, 256, 110),
    ANGLES: Architecture(8, 8, 64, 512, 100),
    STANDIN: Architecture(128, 32, 128, 128, 90),
}


class Row(NamedTuple):
    """A row of Table 2, tested `WITHIN` its set, or of Table 3, tested `ACROSS` on the stand-in."""

    tested: str
    data: str
    size: int  # 0 to 2: a quarter, half or all of the set


ROWS = (
    *(Row(WITHIN, CANONICAL, size) for size in range(3)),
    *(Row(WITHIN, data, 2) for data in (COLOURS, ANGLES, STANDIN)),
    *(Row(ACROSS, data, size) for data in SIMULATED for size in range(3)),
)
# Distances in cm, from the paper's text. Its tables were not available.
PUBLISHED = dict(
    zip(
        ROWS,
        (5.68, 5.59, 5.21, 7.35, 7.45, 6.19, 12.54, 17.34, 21.91, 9.84, None, 12.60),
        strict=False,
    )
)


class Search(NamedTuple):
    trials: int
    images: int = 1000
    folds: int = 5
    most_epochs: int = 120


SHORT_SEARCH = Search(12, 300, 3)


@dataclass(frozen=True)
class Plan:
    """The defaults of the data and the repeats are the paper's."""

    images: int = 2000
    photos: int = 1073
    empty: int = 200
    repeats: int = 5  # and folds
    shorter: int = 1  # divides the epochs
    search: Search = SHORT_SEARCH
    tiles: int = training.IMAGES
    steps: int = training.STEPS

    def count(self, row: Row) -> int:
        return self.photos if row.data == STANDIN else self.images >> (2 - row.size)

    def architecture(self, data: str) -> Architecture:
        return WINNERS[data]._replace(epochs=WINNERS[data].epochs // self.shorter)


QUICK = Plan(400, 120, 24, 2, 4, Search(2, 100, 2, 20), 3000, 1200)
