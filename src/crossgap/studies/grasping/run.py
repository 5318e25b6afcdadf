"""The order of the study's work."""

import dataclasses
from functools import partial
from pathlib import Path

from crossgap.studies.grasping import pictures, runs
from crossgap.studies.grasping.data import Data
from crossgap.studies.grasping.findings import GraspingFindings
from crossgap.studies.grasping.plan import (
    EMPTY,
    QUICK,
    ROWS,
    SIMULATED,
    STANDIN,
    WINNERS,
    Plan,
    Search,
)
from crossgap.studies.grasping.results import Results
from crossgap.work.parallel import Piece, resumable_map


def grasping(
    *, work: Path, quick: bool, seed: int, seeds: int | None = None, trials: int | None = None
) -> GraspingFindings:
    """`seeds` counts the default network's. With `trials`, the search is the paper's own."""
    plan = QUICK if quick else Plan()
    data = Data(dataclasses.replace(plan, search=Search(trials)) if trials else plan, seed, work)
    home, names = data.home, (*SIMULATED, STANDIN, EMPTY)
    resumable_map(
        {folder: piece for name in names for folder, piece in data.pieces(name).items()},
        "The images",
    )

    ours = {
        home / "default" / str(one): one
        for one in range(seed, seed + (seeds or (1 if quick else 3)))
    }
    searches = {
        name: home / "searches" / "_".join(map(str, (name, *data.plan.search))) for name in WINNERS
    }
    theirs = {
        row: [home / "runs" / "_".join(map(str, (*row, one))) for one in range(plan.repeats)]
        for row in ROWS
    }
    pieces: dict[Path, Piece] = {
        folder: partial(runs.default_run, data, one) for folder, one in ours.items()
    }
    for name, folder in searches.items():
        pieces[folder] = partial(
            runs.own_search, data, name, folder.with_name(f"{folder.name}_folds")
        )
    for row in sorted(ROWS, key=lambda row: -WINNERS[row.data].first_filters):  # the slowest first
        pieces |= {
            folder: partial(runs.papers_run, data, row, one)
            for one, folder in enumerate(theirs[row])
        }
    done = resumable_map(pieces, "The networks")
    results = Results(
        data.plan,
        {row: [done[folder] for folder in folders] for row, folders in theirs.items()},
        [done[folder] for folder in ours],
        {name: done[folder] for name, folder in searches.items()},
    )
    return GraspingFindings(results, pictures.hands(), pictures.samples(data), quick)
