"""`crossgap vision train`: from a scene to model.onnx, with renders alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crossgap.errors import CrossgapError
from crossgap.jobs.config import resolved_toml
from crossgap.jobs.vision import scores_report
from crossgap.perception import recipes, training
from crossgap.perception.model import Model
from crossgap.perception.paper import Architecture
from crossgap.perception.scene_file import SceneSource, read_scene
from crossgap.perception.scoring import Scores
from crossgap.perception.stage import Stage
from crossgap.perception.workspace import survey
from crossgap.report.page import Section, render
from crossgap.report.picture_plots import gallery
from crossgap.report.text import write_reports
from crossgap.work.results import ensure_free, whole_result

NETWORKS = ("default", "paper")
MOST_SIZE = 1024  # of a layer, and of the epochs


@dataclass(frozen=True)
class Trained:
    model: Model
    scores: Scores  # on fresh renders
    out: Path | None

    def verdict(self) -> list[str]:
        unsure = self.scores.answered.sum() < 0.6 * self.scores.visible.sum()
        advice = (
            "It is often unsure. If the object looks the same at several yaws, state its "
            "`symmetry`. Otherwise give it its true colour, or raise --count and --steps."
        )
        return [
            *scores_report.verdict(self.scores, "fresh renders"),
            *[advice] * bool(unsure),
            "That includes the scene's errors of the camera, and says little about real photos. "
            "Label a few, and check with `crossgap vision evaluate`.",
        ]

    def summary(self) -> str:
        return "\n".join(self.verdict()) + (
            f"\nWrote {self.out / 'model.onnx'}" if self.out else ""
        )


def train(
    *,
    scene: SceneSource,
    network: str = "default",
    option: Mapping[str, Any] | None = None,
    count: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Trained:
    """`count` is how many images to learn from. `option` sizes the paper's network."""
    if network not in NETWORKS:
        raise CrossgapError(f"There is no network {network!r}. Choose from: {', '.join(NETWORKS)}.")
    if option and network != "paper":
        raise CrossgapError("--option sizes the paper's network. Add --network paper.")
    if steps and network == "paper":
        raise CrossgapError(
            "The paper's network counts epochs, not --steps. Use --option epochs=N."
        )
    out, architecture = ensure_free(out, overwrite), _architecture(option or {})
    workspace = survey(stage := Stage(read_scene(scene)))
    if network == "paper":
        count, option = count or recipes.PAPER_IMAGES, architecture._asdict()
        frames, checks = recipes.papers_sets(stage, workspace, count, seed)
        taught = recipes.papers_network(stage, workspace, architecture, frames, checks, seed)
    else:
        count, steps = count or training.IMAGES, steps or training.STEPS
        taught = recipes.default_network(stage, workspace, count, steps, seed)
    result = Trained(taught.model, taught.scores(), out)
    if out:
        with whole_result(out, overwrite) as folder:
            settings = dict(
                scene=scene, network=network, option=option, count=count, steps=steps, seed=seed
            )
            write_trained(folder, result, taught, settings)
    return result


def write_trained(
    folder: Path,
    result: Trained,
    taught: recipes.Taught,
    settings: Mapping[str, Any],
    *more: Section,
) -> None:
    result.model.save(folder / "model.onnx")
    (folder / "job.toml").write_text(resolved_toml(settings), "utf-8")
    names = [f"Render {index}" for index in range(len(taught.checks.image))]
    sections = [
        *more,
        *scores_report.sections(
            result.scores, names, lambda n: taught.photo(taught.checks.image[n])
        ),
        Section(
            "Renders",
            "As the network sees them.",
            figure=gallery(list(taught.checks.image[:12]), [""] * 12)[0],
        ),
    ]
    figures = {
        "method": settings["network"],
        "verdict": result.verdict(),
        **result.scores.figures(),
    }
    write_reports(folder, figures, render("crossgap vision train", result.verdict(), sections))


def _architecture(options: Mapping[str, Any]) -> Architecture:
    for name, value in options.items():
        if name not in Architecture._fields:
            raise CrossgapError(
                f"There is no option {name!r}. Choose from: {', '.join(Architecture._fields)}."
            )
        if not (str(value).isdecimal() and 1 <= int(value) <= MOST_SIZE):
            raise CrossgapError(
                f"{name} is {value!r}. It must be a whole number from 1 to {MOST_SIZE}."
            )
    return Architecture(**{name: int(value) for name, value in options.items()})
