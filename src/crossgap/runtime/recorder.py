"""Write logs that crossgap reads as they are."""

from __future__ import annotations

import contextlib
import csv
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from crossgap.channels import SPEC_FILE, Spec
from crossgap.errors import CrossgapError
from crossgap.runtime.csv_text import as_text
from crossgap.runtime.readings import Row

if TYPE_CHECKING:
    from jaxtyping import Bool, Float
    from numpy.typing import ArrayLike

_BATCH_STEPS_HELD = 32  # thousands of environments cannot each keep a file open


class Recorder:
    """One CSV file per episode, beside `channels.json`. A folder's earlier episodes are kept.

    Use it in a `with` block, or call `end_episode` last.
    """

    def __init__(self, folder: str | os.PathLike[str], spec: Spec) -> None:
        self._folder, self._spec = Path(folder), spec
        names = ["time", *spec.obs, *spec.act]
        if not spec.obs or len(set(names)) < len(names):
            raise CrossgapError(
                "A recorder needs a name of its own for every reading and action, other than "
                "'time'. Give it Spec(obs=(...), act=(...), dt=...)."
            )
        header = io.StringIO()
        csv.writer(header).writerow(map(as_text, names))
        self._header = header.getvalue().removesuffix("\r\n") + "\n"
        # Nine digits hold a float32, which is what a policy reads, exactly.
        self._line = "%.9f" + ",%.9g" * (len(names) - 1) + "\n"
        self._obs, self._act = (Row(part, np.zeros(len(part))) for part in (spec.obs, spec.act))
        self._files: dict[int, Path] = {}  # by environment, as are the next two
        self._held: dict[int, list[str]] = {}
        self._steps = np.zeros(0, int)
        self._next_number = 0
        self._claim_folder()

    def record(
        self,
        time: float,
        obs: ArrayLike | Mapping[str, ArrayLike],
        act: ArrayLike | Mapping[str, ArrayLike] = (),
    ) -> None:
        """One tick of a robot: its clock in seconds, the reading, and the action chosen from it.

        The row is in the file when this returns, so it outlives a crash of the program.
        """
        self._obs.fill(obs)
        self._act.fill(act)
        self._hold(0, [time, *self._obs.values.tolist(), *self._act.values.tolist()])
        self._write(0)

    def record_batch(
        self,
        obs: Float[np.ndarray, "batch obs"],
        act: Float[np.ndarray, "batch act"],
        done: Bool[np.ndarray, " batch"],
    ) -> None:
        """One step of a simulator, `spec.dt` long. `done` marks episodes that this action ended."""
        if not self._spec.dt:
            raise CrossgapError(
                "A simulator's log needs its period. Give the recorder's Spec a dt."
            )
        obs, act, done = np.asarray(obs), np.asarray(act), np.asarray(done, bool)
        batch = len(self._steps) or done.size
        expected = (batch, len(self._spec.obs)), (batch, len(self._spec.act)), (batch,)
        if (obs.shape, act.shape, done.shape) != expected:
            raise CrossgapError(
                f"obs, act and done have the shapes {obs.shape, act.shape, done.shape}, but "
                f"{expected} is expected. Give each a row per environment."
            )
        if not len(self._steps):
            self._steps = np.zeros(batch, int)
        rows = np.column_stack([self._steps * self._spec.dt, obs, act]).tolist()
        for env, row in enumerate(rows):
            self._hold(env, row)
        self._steps = np.where(done, 0, self._steps + 1)
        for env in np.flatnonzero(self._steps % _BATCH_STEPS_HELD == 0).tolist():
            self._write(env)
            if done[env]:
                del self._files[env]

    def end_episode(self) -> None:
        """End every running episode. The next row starts a new file."""
        for env in list(self._held):
            self._write(env)
        self._files, self._steps = {}, np.zeros(0, int)

    def __enter__(self) -> Recorder:
        return self

    def __exit__(self, *exception: object) -> None:
        self.end_episode()

    def _claim_folder(self) -> None:
        stated = self._folder / SPEC_FILE
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            if not stated.exists():
                # Renamed into place, so that neither a crash nor a second recorder sees half of it.
                draft = stated.with_name(f".{SPEC_FILE}.{os.getpid()}")
                draft.write_text(self._spec.to_json(), encoding="utf-8")
                draft.replace(stated)
            same = stated.read_bytes() == self._spec.to_json().encode()
        except OSError as error:
            raise self._cannot_write(error) from error
        if not same:
            raise CrossgapError(
                f"{self._folder} holds logs with other channels, limits or period. "
                "Record into a new folder."
            )

    def _hold(self, env: int, row: list[float]) -> None:
        self._held.setdefault(env, []).append(self._line % tuple(row))

    def _write(self, env: int) -> None:
        """Append whole rows or nothing. After a failure the rows wait for the next write."""
        try:
            if env not in self._files:
                self._files[env] = self._new_file()
            with self._files[env].open("ab", buffering=0) as file:
                size = file.tell()
                data = (("" if size else self._header) + "".join(self._held[env])).encode()
                if file.write(data) != len(data):
                    file.truncate(size)
                    raise OSError("the disk is full")
        except OSError as error:
            raise self._cannot_write(error) from error
        del self._held[env]

    def _new_file(self) -> Path:
        while True:
            path = self._folder / f"episode_{self._next_number:04d}.csv"
            self._next_number += 1
            with contextlib.suppress(FileExistsError):
                path.touch(exist_ok=False)
                return path

    def _cannot_write(self, error: OSError) -> CrossgapError:
        return CrossgapError(
            f"Cannot write logs in {self._folder}: {error.strerror or error}. Free some space or "
            "choose another folder; the rows written so far are whole."
        )
