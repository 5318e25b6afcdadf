"""Write episodes as logs that state their own channels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from crossgap.channels import SPEC_FILE, Spec
from crossgap.logs.episode import Episode
from crossgap.runtime.csv_text import as_text


def write_logs(folder: Path | str, episodes: Sequence[Episode], spec: Spec) -> None:
    """One CSV file per episode, with `time`, the readings and the actions, beside the spec."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for index, episode in enumerate(episodes):
        columns = [pl.Series(as_text(n), v) for n, v in zip(spec.obs, episode.obs.T, strict=True)]
        if episode.act is not None:
            actions = zip(spec.act, episode.act.T, strict=True)
            columns += [pl.Series(as_text(name), values) for name, values in actions]
        if spec.dt and "time" not in (*spec.obs, *spec.act):
            columns.insert(0, pl.Series("time", np.round(np.arange(len(episode)) * spec.dt, 9)))
        # Through Python's file, so that a full disk is an ordinary OSError.
        text = pl.DataFrame(columns).write_csv()
        (folder / f"episode_{index:04d}.csv").write_text(text, encoding="utf-8")
    (folder / SPEC_FILE).write_text(spec.to_json(), encoding="utf-8")
