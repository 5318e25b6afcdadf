"""`crossgap vision render`: labelled images, a contact sheet, and a check of the camera."""

import dataclasses
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import polars as pl
from PIL import Image

from crossgap.jobs.config import resolved_toml
from crossgap.perception import sets
from crossgap.perception.photos import find_photos, read_photo
from crossgap.perception.scene import NOTHING, Scene
from crossgap.perception.scene_file import SceneSource, read_scene
from crossgap.perception.stage import Stage
from crossgap.perception.studio import Frame, Shot, Studio
from crossgap.perception.workspace import survey
from crossgap.report.picture_plots import gallery
from crossgap.runtime.csv_text import as_text
from crossgap.work.cluster import on_cluster
from crossgap.work.results import ensure_free, whole_result

ON_SHEET = 24


@dataclass(frozen=True)
class Renders:
    labels: pl.DataFrame
    out: Path
    overlaid: bool

    def summary(self) -> str:
        counts = self.labels["visible"].value_counts(sort=True).iter_rows()
        look = (
            "overlay.png, where the scene's edges should lie on the photo's"
            if self.overlaid
            else "sheet.png"
        )
        return (
            f"Wrote {len(self.labels)} images and labels.csv to {self.out}. The object is: "
            f"{', '.join(f'{word} in {count}' for word, count in counts)}.\nOpen {self.out / look}"
        )


def render(
    *,
    scene: SceneSource,
    count: int = ON_SHEET,
    empty: float = 0.0,
    photo: str | Path | None = None,
    ray: str | None = None,
    seed: int = 0,
    out: str | Path = "out/render",
    overwrite: bool = False,
) -> Renders:
    """Images are whole and of the camera's size. A share `empty` of them lack the object."""
    ensure_free(out, overwrite)
    stage = Stage(found := read_scene(scene))
    workspace = survey(stage)
    overlay = None if photo is None else _overlay(found, photo)
    order = sets.Order("render", Shot(stage.lens, empty=empty), count)
    with on_cluster(ray), whole_result(Path(out), overwrite) as folder:
        (images := folder / "images").mkdir()
        done = sets.render_into(folder / "parts", found, workspace, [order], seed, _saved)[
            order.name
        ]
        for part in done:
            for image in part.glob("*.png"):
                image.rename(images / image.name)
        shutil.rmtree(folder / "parts")
        rows = [row for part in done.values() for row in part]
        labels = pl.DataFrame(
            rows, ["file", *found.targets, "visible"], orient="row", infer_schema_length=None
        )
        labels.rename(as_text).write_csv(folder / "labels.csv")
        shown = [np.asarray(Image.open(images / name)) for name in labels["file"][:ON_SHEET]]
        gallery(shown, labels["file"][:ON_SHEET].to_list())[0].savefig(
            folder / "sheet.png", dpi=128
        )
        if overlay is not None:
            Image.fromarray(overlay).save(folder / "overlay.png")
        settings = dict(scene=scene, count=count, empty=empty, photo=photo, seed=seed)
        (folder / "job.toml").write_text(resolved_toml(settings), "utf-8")
    return Renders(labels, Path(out), overlay is not None)


def _saved(folder: Path, frames: Iterator[tuple[int, Frame]]) -> list[list[object]]:
    rows: list[list[object]] = []
    for index, frame in frames:
        name = f"{index:06}.png"
        Image.fromarray(frame.image).save(folder / name, compress_level=1)
        if frame.absent:
            rows.append([name, *[None] * len(frame.targets), "absent"])
        else:
            rows.append([name, *frame.targets.tolist(), "partly" if frame.partly else "full"])
    return rows


def _overlay(scene: Scene, photo: str | Path) -> np.ndarray:
    """The nominal scene, faintly, with its edges in green."""
    stage = Stage(dataclasses.replace(scene, randomise=NOTHING))
    real = read_photo(*next(iter(find_photos(photo).items())), stage.lens)
    studio, rng = Studio(stage, survey(stage), Shot(stage.lens)), np.random.default_rng(0)
    drawn = studio.frame(rng, stage.posed({**stage.draw(rng).values, **stage.middle})).image
    blend = cv2.addWeighted(real, 0.75, drawn, 0.25, 0)
    blend[cv2.Canny(drawn, 20, 50) > 0] = (0, 255, 0)
    return blend
