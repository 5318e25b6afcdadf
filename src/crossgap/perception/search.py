"""The paper's search for an architecture, with Optuna's TPE, and pruned after each fold.

Only the folds' losses are kept. A later run replays the search from them, and so asks the same.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import optuna

from crossgap.perception import paper
from crossgap.perception.paper import Architecture, Small
from crossgap.work.parallel import resumable_map
from crossgap.work.progress import track

AT_ONCE = 4  # trials; fixed, so that the result does not depend on the cores
_POWERS = {
    "first_filters": (3, 7),
    "second_filters": (3, 6),
    "first_units": (6, 9),
    "second_units": (6, 9),
}

# Loads the images and their targets, in a worker.
Loader = Callable[[], tuple[Small, np.ndarray]]


class Trial(NamedTuple):
    architecture: Architecture
    losses: list[float]  # of each fold that it ran
    pruned: bool

    @property
    def loss(self) -> float:
        return float(np.mean(self.losses))


def search(
    load: Loader,
    names: tuple[str, ...],
    work: Path,
    trials: int,
    folds: int,
    seed: int,
    most_epochs: int = 120,
) -> list[Trial]:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=2 * AT_ONCE, constant_liar=True
        ),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=AT_ONCE),
    )
    found: list[Trial] = []
    for start in track(range(0, trials, AT_ONCE), "Searching"):
        running = [study.ask() for _ in range(min(AT_ONCE, trials - start))]
        found += [Trial(_suggested(one, most_epochs), [], False) for one in running]
        for fold in range(folds):
            folders = {
                one.number: work
                / "_".join(map(str, (*found[one.number].architecture, fold, folds)))
                for one in running
            }
            pieces = {
                folder: partial(
                    _fold_loss, load, names, found[number].architecture, fold, folds, seed
                )
                for number, folder in folders.items()
            }
            done = resumable_map(pieces)
            for one in running[:]:
                found[one.number].losses.append(done[folders[one.number]])
                one.report(found[one.number].loss, fold)
                if fold < folds - 1 and one.should_prune():
                    study.tell(one, state=optuna.trial.TrialState.PRUNED)
                    found[one.number] = found[one.number]._replace(pruned=True)
                    running.remove(one)
        for one in running:
            study.tell(one, found[one.number].loss)
    return found


def winner(trials: list[Trial]) -> Trial:
    return min((one for one in trials if not one.pruned), key=lambda one: one.loss)


def _suggested(trial: optuna.Trial, most_epochs: int) -> Architecture:
    sizes = {name: 2 ** trial.suggest_int(name, *ends) for name, ends in _POWERS.items()}
    return Architecture(**sizes, epochs=trial.suggest_int("epochs", 10, most_epochs, step=10))


def _fold_loss(
    load: Loader,
    names: tuple[str, ...],
    architecture: Architecture,
    fold: int,
    folds: int,
    seed: int,
    _: Path,
) -> float:
    images, targets = load()
    (taught, tested), units = paper.folds(len(images), folds)[fold], paper.units_of(names, targets)
    network = paper.trained_network(
        architecture, images, targets, units, taught, np.random.default_rng([seed, fold])
    )
    return paper.scaled_error(units, paper.predictions(network, images[tested]), targets[tested])
