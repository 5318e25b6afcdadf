"""Results as text."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

FORMAT = 1


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def report_json(fields: Mapping[str, Any]) -> str:
    """report.json. JSON has no infinity or NaN, so those become null."""
    plain = json.loads(json.dumps({"format": FORMAT, **fields}), parse_constant=lambda _: None)
    return json.dumps(plain, indent=2) + "\n"
