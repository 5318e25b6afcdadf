"""LeRobot datasets, versions 2 and 3: Parquet files described by meta/info.json."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import polars as pl

from crossgap.errors import CrossgapError
from crossgap.logs.names import natural
from crossgap.logs.readers.parquet import read_frame
from crossgap.logs.recording import Recording, Request
from crossgap.logs.tables import from_table


def read(path: Path, request: Request) -> list[Recording]:
    info = json.loads((path / "meta/info.json").read_text(encoding="utf-8-sig"))
    files = sorted((path / "data").rglob("*.parquet"), key=lambda file: natural(str(file)))
    if not files:
        raise CrossgapError("It has no Parquet files under data/. Download the whole dataset.")
    frames = [read_frame(file, request) for file in (files[:1] if request.peek else files)]
    frame = pl.concat(frames, how="vertical_relaxed")
    aliases = {
        f"{key}.{name}": f"{key}.{index}"
        for key, feature in info.get("features", {}).items()
        for index, name in enumerate(_element_names(feature))
    }
    notes: tuple[str, ...] = ()
    if not request.peek and len(frame) < (listed := info.get("total_frames") or 0):
        notes = (f"The dataset lists {listed} frames, but its files hold {len(frame)}",)
    recordings = []
    for one in from_table(frame, request):
        channels = one.channels
        known = {alias: name for alias, name in aliases.items() if name in channels}
        recordings.append(dataclasses.replace(one, aliases=known, notes=one.notes + notes))
    return recordings


def _element_names(feature: dict[str, Any]) -> list[str]:
    """`names` may be absent, grouped as {"motors": [...]}, repeated, or name the axes instead."""
    names = feature.get("names") or []
    if isinstance(names, dict):
        names = [name for group in names.values() if isinstance(group, list) for name in group]
    usable = all(isinstance(name, str) for name in names)
    return names if usable and [len(set(names))] == [len(names)] == feature.get("shape") else []
