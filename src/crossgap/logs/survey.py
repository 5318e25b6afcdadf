"""What logs say of themselves, from their first rows."""

import dataclasses
import os
from pathlib import Path

from crossgap.channels import SPEC_FILE, Spec
from crossgap.errors import CrossgapError
from crossgap.logs import clock
from crossgap.logs.findings import Findings
from crossgap.logs.names import elements
from crossgap.logs.recording import Column, Recording, Request
from crossgap.logs.resample import without_silences
from crossgap.logs.sources import LogSource, Readers, items, matching_paths, read_recordings

_OBS_NAMES = ("obs", "observation", "observations", "observation.state")
_ACT_NAMES = ("action", "actions", "act")
_FILES_SAMPLED = 12


def first_rows(source: LogSource, request: Request, readers: Readers | None) -> list[Recording]:
    """The start of the first few files, which may each hold a part of one run."""
    request = dataclasses.replace(request, channels=None, peek=True)
    recordings, files = [], set()
    for recording in read_recordings(source, request, Findings(), readers):
        recordings.append(recording)
        files.add(recording.file)
        if len(files) == _FILES_SAMPLED:
            break
    return recordings


def sample_channels(
    source: LogSource, request: Request, readers: Readers | None = None
) -> dict[str, Column]:
    """Some values of every channel, under each of its names."""
    sample: dict[str, Column] = {}
    for recording in first_rows(source, request, readers):
        channels = recording.channels
        aliases = {alias: channels[name] for alias, name in recording.aliases.items()}
        sample |= channels | aliases
    return sample


def channel_names(source: LogSource, *, readers: Readers | None = None) -> list[str]:
    recordings = first_rows(source, Request(), readers)
    return list(dict.fromkeys(name for recording in recordings for name in recording.channels))


def stated_spec(source: LogSource, *, readers: Readers | None = None) -> Spec:
    """The channels and period that simulator logs state, or that their columns make plain."""
    if (written := _written_spec(source)) and written.dt:
        return written
    recordings = first_rows(source, Request(), readers)
    names = {name for one in recordings for name in (*one.channels, *one.aliases)}
    spec = written or Spec(_numbered(_OBS_NAMES, names), _numbered(_ACT_NAMES, names))
    return dataclasses.replace(spec, dt=own_period(recordings, spec.act))


def own_period(recordings: list[Recording], actions: tuple[str, ...]) -> float | None:
    """The period of the actions or, with none, of the fastest stream: the median over runs."""
    periods = []
    for recording in recordings:
        streams = [part for stream in recording.streams for part in without_silences(stream)]
        streams = [one for one in streams if one.channels.keys() & set(actions)] or streams
        found = [clock.period(stream.time) for stream in streams if stream.time is not None]
        periods += sorted(filter(None, found))[:1]
    return float(f"{sorted(periods)[len(periods) // 2]:.6g}") if periods else None


def _numbered(stems: tuple[str, ...], names: set[str]) -> tuple[str, ...]:
    """The channels of the one stem that is logged, such as `obs.0` and `obs.1`."""
    found = [found for stem in stems if (found := elements(stem, names))]
    return tuple(found[0]) if len(found) == 1 else ()


def _written_spec(source: LogSource) -> Spec | None:
    for item in items(source):
        if isinstance(item, str | os.PathLike):
            path = matching_paths(Path(item).expanduser())[0]
            file = (path if path.is_dir() else path.parent) / SPEC_FILE
            if file.is_file():
                try:
                    return Spec.from_json(file.read_text(encoding="utf-8-sig"))
                except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
                    raise CrossgapError(
                        f"{file} is not as crossgap wrote it ({error!r}). Write the logs again, "
                        "or delete it and pass --obs, --act and --dt."
                    ) from error
    return None
