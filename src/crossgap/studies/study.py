"""`crossgap study`: run an experiment, keeping its finished parts so that a later run resumes."""

import importlib
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from crossgap.errors import CrossgapError, needing
from crossgap.jobs.config import resolved_toml, work_folder
from crossgap.report.page import Section, render
from crossgap.report.text import write_reports
from crossgap.work.cluster import on_cluster, scratch
from crossgap.work.results import ensure_free, whole_result


class Findings(Protocol):
    def verdict(self) -> list[str]: ...
    def summary(self) -> str: ...
    def sections(self) -> list[Section]: ...
    def figures(self) -> dict[str, Any]: ...
    def trials(self) -> pl.DataFrame: ...


STUDIES = ("cutting", "grasping", "transfer")  # each is crossgap.studies.NAME.run.NAME


@dataclass(frozen=True)
class Study:
    findings: Findings
    out: Path | None

    def summary(self) -> str:
        wrote = f"\nOpen {self.out / 'report.html'}" if self.out else ""
        return self.findings.summary() + wrote


def study(
    *,
    name: str = "",
    quick: bool = False,
    tasks: Sequence[str] | None = None,
    go1: str | Path | None = None,
    trials: int | None = None,
    work: str | Path | None = None,
    ray: str | None = None,
    seed: int = 0,
    seeds: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Study:
    """Finished parts are kept in `work`: by default NAME-work, beside `out`."""
    if name not in STUDIES:
        cause = f"There is no study {name!r}" if name else "study needs a name"
        raise CrossgapError(f"{cause}. Choose from: {', '.join(STUDIES)}.")
    with needing("studies"):
        module = importlib.import_module(f"crossgap.studies.{name}.run")
    run: Callable[..., Findings] = getattr(module, name)
    given = dict(tasks=tasks, go1=go1, trials=trials, seeds=seeds)
    given = {key: value for key, value in given.items() if value is not None}
    if foreign := given.keys() - inspect.signature(run).parameters:
        raise CrossgapError(f"study {name} has no use for --{min(foreign)}. Leave it out.")
    out = ensure_free(out, overwrite)
    work = work_folder(work, out, name)
    with on_cluster(ray), scratch() as temporary:
        # A quick run's short training must not stand in for a full run's.
        folder = Path(work or temporary, "quick" if quick else "")
        findings = run(work=folder, quick=quick, seed=seed, **given)
    if out:
        settings = dict(name=name, quick=quick, work=work, seed=seed, **given)
        page = render(f"crossgap study {name}", findings.verdict(), findings.sections())
        with whole_result(out, overwrite) as folder:
            (folder / "trials.csv").write_text(findings.trials().write_csv(), "utf-8")
            (folder / "job.toml").write_text(resolved_toml(settings), "utf-8")
            write_reports(folder, {"study": name, **findings.figures()}, page)
    return Study(findings, out)
