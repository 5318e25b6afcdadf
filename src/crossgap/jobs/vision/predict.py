"""`crossgap vision predict`: a model's answers for a folder of photos."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from jaxtyping import Float

from crossgap.errors import CrossgapError
from crossgap.perception.model import SURE, Model, ModelSource, load_model
from crossgap.perception.photos import PhotoSource, Picture, find_photos, read_photo
from crossgap.runtime.csv_text import as_text
from crossgap.work.progress import track
from crossgap.work.results import ensure_free, whole_result

FILE = "predictions.csv"
_THREADS = 4  # decoding and ONNX Runtime both release the interpreter's lock


@dataclass(frozen=True, eq=False)
class Predictions:
    files: list[str]
    names: tuple[str, ...]
    targets: Float[np.ndarray, "images targets"]  # of flagged images too
    confidence: Float[np.ndarray, " images"]
    out: Path | None = None

    @property
    def table(self) -> pl.DataFrame:
        """A flagged image has no targets."""
        sure = np.where((self.confidence >= SURE)[:, None], self.targets, np.nan)
        columns = {"file": self.files, **dict(zip(self.names, sure.T, strict=True))}
        return pl.DataFrame(columns | {"confidence": self.confidence}).fill_nan(None)

    def write(self, folder: Path) -> None:
        safe = self.table.with_columns(file=pl.Series([as_text(name) for name in self.files]))
        safe.rename(as_text).write_csv(folder / FILE)

    def summary(self) -> str:
        flagged = int((~(self.confidence >= SURE)).sum())
        said = f"Found the object in {len(self.files) - flagged} of {len(self.files)} images."
        return (
            said
            + " The others' targets are empty." * bool(flagged)
            + (f"\nWrote {self.out / FILE}" if self.out else "")
        )


def predict(
    *,
    model: ModelSource,
    images: PhotoSource,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Predictions:
    out = ensure_free(out, overwrite)
    result = predicted(load_model(model), find_photos(images), out)
    if out:
        with whole_result(out, overwrite) as folder:
            result.write(folder)
    return result


def predicted(model: Model, photos: Mapping[str, Picture], out: Path | None) -> Predictions:
    stated = model.description

    def answer(name: str) -> tuple[np.ndarray, np.ndarray] | CrossgapError:
        try:
            return model(read_photo(name, photos[name], stated.lens)[None])
        except CrossgapError as error:
            return error

    pool = ThreadPoolExecutor(_THREADS)
    try:
        answers = [
            one.result()
            for one in track([pool.submit(answer, name) for name in photos], "Predicting")
        ]
    finally:
        pool.shutdown(cancel_futures=True)
    if broken := {
        name: one
        for name, one in zip(photos, answers, strict=True)
        if isinstance(one, CrossgapError)
    }:
        first, *others = broken
        more = (
            f" {len(others)} more failed too: {', '.join(map(repr, others[:10]))}."
            if others
            else ""
        )
        raise CrossgapError(f"{broken[first]}{more}")
    targets, confidence = map(np.concatenate, zip(*answers, strict=True))
    return Predictions(list(photos), stated.targets, targets, confidence, out)
