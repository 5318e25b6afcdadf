"""`crossgap vision evaluate`: a model against labelled photos."""

import os
from dataclasses import dataclass
from pathlib import Path

from crossgap.errors import CrossgapError
from crossgap.jobs.vision import scores_report
from crossgap.jobs.vision.predict import Predictions, predicted
from crossgap.logs.cells import TableSource, read_table
from crossgap.logs.sources import blaming
from crossgap.perception.labels import read_labels
from crossgap.perception.model import ModelSource, load_model
from crossgap.perception.photos import PhotoSource, find_photos, read_photo
from crossgap.perception.scoring import Scores
from crossgap.report.page import render
from crossgap.report.text import aligned, write_reports
from crossgap.work.results import ensure_free, whole_result


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    predictions: Predictions
    unlabelled: int
    out: Path | None

    def verdict(self) -> list[str]:
        left = [f"Photos without a label were left out: {self.unlabelled}."] * bool(self.unlabelled)
        return [*scores_report.verdict(self.scores, "photos"), *left]

    def summary(self) -> str:
        wrote = [f"Open {self.out / 'report.html'}"] if self.out else []
        return "\n".join([*self.verdict(), "", aligned(scores_report.table(self.scores)), *wrote])


def evaluate(
    *,
    model: ModelSource,
    images: PhotoSource,
    labels: TableSource | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """`labels` defaults to the labels.csv in the folder of images, or beside it."""
    out, model, photos = ensure_free(out, overwrite), load_model(model), find_photos(images)
    labels = _labels_near(images) if labels is None else labels
    table, stated = read_table(labels), model.description
    with blaming(str(labels) if isinstance(labels, str | os.PathLike) else "The labels"):
        names, values, partly = read_labels(table, stated.targets, list(photos))
    found = predicted(model, {name: photos[name] for name in names}, out)
    scores = Scores(stated, found.targets, found.confidence, values, partly)
    result = Evaluation(scores, found, len(photos) - len(names), out)
    if out:
        sections = scores_report.sections(
            scores, names, lambda index: read_photo(names[index], photos[names[index]], stated.lens)
        )
        with whole_result(out, overwrite) as folder:
            found.write(folder)
            page = render("crossgap vision evaluate", result.verdict(), sections)
            write_reports(folder, {"verdict": result.verdict(), **scores.figures()}, page)
    return result


def _labels_near(images: PhotoSource) -> Path:
    if isinstance(images, str | os.PathLike):
        folder = Path(images).expanduser().resolve()
        for near in (folder, folder.parent):
            for file in sorted(near.glob("[Ll][Aa][Bb][Ee][Ll][Ss].[Cc][Ss][Vv]")):
                return file
    raise CrossgapError(
        "There is no labels.csv in the folder of images or beside it. Give --labels a table with "
        "the column `file` and one for each target."
    )
