"""Results as text."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

FORMAT = 1


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def write_reports(folder: Path, fields: Mapping[str, Any], page: str) -> None:
    """report.json and report.html. JSON has no infinity or NaN, so those become null."""
    plain = json.loads(json.dumps({"format": FORMAT, **fields}), parse_constant=lambda _: None)
    (folder / "report.json").write_text(json.dumps(plain, indent=2) + "\n", "utf-8")
    (folder / "report.html").write_text(page, "utf-8")
