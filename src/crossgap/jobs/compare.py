"""`crossgap compare`: the statistics, on a table of trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crossgap.errors import CrossgapError
from crossgap.jobs.compare_columns import NO_SPLIT, Roles, assign_roles
from crossgap.jobs.compare_trials import samples
from crossgap.jobs.config import resolved_toml
from crossgap.logs.cells import TableSource, read_table, unread_numbers
from crossgap.logs.names import quoted
from crossgap.report import compare_json, compare_text
from crossgap.report.text import write_reports
from crossgap.stats.comparison import Analysis, analyse
from crossgap.stats.omnibus import ALPHA
from crossgap.work.results import ensure_free, whole_result

if TYPE_CHECKING:
    from crossgap.report.page import Section


@dataclass(frozen=True)
class Comparison:
    """An analysis per split and metric. `findings` are about the table as a whole."""

    roles: Roles
    analyses: list[Analysis]
    findings: list[str]
    out: Path | None

    @property
    def significant(self) -> bool:
        return any(one.significant for one in self.analyses)

    def verdict(self) -> list[str]:
        return compare_text.verdict(self.roles.group, self.analyses)

    def summary(self) -> str:
        parts = ["\n".join([*self.verdict(), *self.findings]), compare_text.details(self.analyses)]
        return "\n\n".join(parts + ([f"Wrote {self.out / 'report.html'}"] if self.out else []))

    def figures(self) -> dict[str, Any]:
        return {
            "group": self.roles.group,
            "by": self.roles.by,
            "metrics": self.roles.metrics,
            "alpha": ALPHA,
            "significant": self.significant,
            "verdict": self.verdict(),
            "findings": self.findings,
            "analyses": list(map(compare_json.fields, self.analyses)),
        }

    def sections(self) -> list["Section"]:
        from crossgap.report.compare_page import sections  # Matplotlib is slow to load

        return sections(self.roles.group, self.analyses, self.findings)


def compare(
    table: TableSource,
    *,
    group: str | None = None,
    metrics: Sequence[str] | None = None,
    by: Sequence[str] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Test whether the groups differ in each metric, within each split of the columns `by`."""
    out = ensure_free(out, overwrite)
    cells = read_table(table)
    roles = assign_roles(cells, group, metrics, by)
    measured, findings = samples(cells, roles)
    analyses = analyse(measured)
    if not any(one.result for one in analyses):
        first = analyses[0]
        raise CrossgapError(
            f"Nothing could be tested. {compare_text.title(first)}: {compare_text.reasons(first)} "
            "Add trials, or check --group, --metrics and --by."
        )
    if not metrics and (passed := roles.identifiers + roles.others):
        findings += [note for name in roles.others for note in unread_numbers(cells[name])]
        findings.append(
            f"Identifiers, text and empty columns are no metrics: {quoted(passed, 20)}."
        )
    result = Comparison(roles, analyses, findings, out)
    if out:
        from crossgap.report.compare_page import page

        html = page(result.verdict(), result.sections())
        settings = {"table": table, "group": roles.group, "metrics": roles.metrics}
        with whole_result(out, overwrite) as folder:
            job = resolved_toml(settings | {"by": roles.by or [NO_SPLIT]})
            (folder / "job.toml").write_text(job, "utf-8")
            write_reports(folder, result.figures(), html)
    return result
