"""`crossgap vision tune`: search the sizes of the paper's network, and train the best."""

import hashlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from crossgap.errors import CrossgapError
from crossgap.jobs.config import work_folder
from crossgap.jobs.vision.train import Trained, write_trained
from crossgap.perception import recipes, search, sets
from crossgap.perception.paper import Small
from crossgap.perception.scene_file import SceneSource, read_scene
from crossgap.perception.stage import Stage
from crossgap.perception.workspace import survey
from crossgap.report.page import Section
from crossgap.report.text import aligned
from crossgap.work.cluster import on_cluster, scratch
from crossgap.work.parallel import kept, same_workers
from crossgap.work.results import ensure_free, whole_result


@dataclass(frozen=True)
class Tuning:
    trials: pl.DataFrame
    best: search.Trial
    trained: Trained

    def table(self) -> list[list[str]]:
        best = self.trials.filter(~pl.col("pruned")).sort("loss").drop("pruned", "folds").head(10)
        return [best.columns, *([f"{value:.4g}" for value in row] for row in best.iter_rows())]

    def summary(self) -> str:
        counts = (
            f"Of {len(self.trials)} trials, {self.trials['pruned'].sum()} were pruned. The best:"
        )
        return "\n".join([counts, aligned(self.table()), "", self.trained.summary()])


def tune(
    *,
    scene: SceneSource,
    trials: int = 100,
    folds: int = 5,
    count: int = 1000,
    work: str | Path | None = None,
    ray: str | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Tuning:
    """Finished folds are kept in `work`: by default tune-work, beside `out`."""
    if count < 2 * folds:
        raise CrossgapError(f"{count} images are too few for {folds} folds. Raise --count.")
    out = ensure_free(out, overwrite)
    work, workspace = work_folder(work, out, "tune"), survey(stage := Stage(read_scene(scene)))
    with on_cluster(ray), same_workers(), scratch() as temporary:
        frames, checks = recipes.papers_sets(stage, workspace, count, seed)
        # Named by the images, so that a changed scene never meets an old search.
        digest = hashlib.sha256(frames.image.tobytes() + frames.targets.tobytes()).hexdigest()
        home = Path(work or temporary, digest[:16])
        kept(home / "frames", partial(sets.save, frames=frames))
        found = search.search(
            partial(_loaded, home / "frames"), stage.scene.targets, home, trials, folds, seed
        )
    best = search.winner(found)
    taught = recipes.papers_network(stage, workspace, best.architecture, frames, checks, seed)
    result = Tuning(trials_table(found), best, Trained(taught.model, taught.scores(), out))
    if out:
        settings: dict[str, object] = dict(
            scene=scene, trials=trials, folds=folds, count=count, work=work, seed=seed
        )
        settings |= dict(network="paper", option=best.architecture._asdict())
        table = Section("The best trials", "The loss is the mean over the folds.", result.table())
        with whole_result(out, overwrite) as folder:
            result.trials.write_csv(folder / "trials.csv")
            write_trained(folder, result.trained, taught, settings, table)
    return result


def trials_table(trials: list[search.Trial]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "trial": index,
            **one.architecture._asdict(),
            "loss": one.loss,
            "folds": len(one.losses),
            "pruned": one.pruned,
        }
        for index, one in enumerate(trials)
    )


def _loaded(folder: Path) -> tuple[Small, np.ndarray]:
    frames = sets.load(folder)
    return frames.image, frames.targets
