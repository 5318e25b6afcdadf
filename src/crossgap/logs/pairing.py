"""Bind fields by name, and put together the files that each hold a part of one run."""

import difflib
import fnmatch
import re
from collections.abc import Callable, Collection, Sequence

from crossgap.errors import CrossgapError, nearest
from crossgap.logs.findings import Findings
from crossgap.logs.names import bind_names, quoted
from crossgap.logs.recording import Recording, Stream


def file_and_column(field: str) -> tuple[str, str]:
    """`*cmd.csv:data` is the column `data` of the files whose names end in `cmd.csv`."""
    pattern, colon, column = field.partition(":")
    return (pattern, column) if colon and pattern.startswith("*") else ("*", field)


def select(recording: Recording, fields: Collection[str]) -> Recording:
    """Only the wanted channels, under the names that they were asked for by."""
    columns = {
        field: column
        for field, (pattern, column) in ((field, file_and_column(field)) for field in fields)
        if fnmatch.fnmatch(recording.file, pattern)
    }
    channels = recording.channels
    lone = {name.removesuffix(".0"): name for name in channels if name[:-1] + "1" not in channels}
    aliases = {f"{name}.0": name for name in channels} | lone | recording.aliases
    wanted = set(columns.values())
    bound = bind_names(wanted, channels)
    for name, alias in bind_names(wanted - set(bound), aliases).items():
        if aliases[alias] not in bound.values():
            bound[name] = aliases[alias]
    streams = []
    for stream in recording.streams:
        own = {f: bound[c] for f, c in columns.items() if bound.get(c) in stream.channels}
        if own:
            sparse = frozenset(field for field, name in own.items() if name in stream.sparse)
            values = {field: stream.channels[name] for field, name in own.items()}
            streams.append(Stream(stream.time, values, sparse))
    return Recording(streams, recording.file, recording.part)


def whole_runs(
    recordings: Sequence[Recording],
    required: Sequence[str],
    optional: Sequence[str],
    names_in: Callable[[Recording], Collection[str]],
    findings: Findings,
) -> list[Recording]:
    """Runs that hold every required field, and either all the optional ones or none."""
    logged = {field for recording in recordings for field in recording.channels}
    fields = [*required, *(optional if logged & set(optional) - set(required) else ())]
    kinds: dict[frozenset[str], list[Recording]] = {}
    for recording in recordings:
        kinds.setdefault(frozenset(recording.channels), []).append(recording)
    unrelated, whole = kinds.pop(frozenset(), []), kinds.pop(frozenset(fields), [])
    complementary = sorted(field for kind in kinds for field in kind) == sorted(set(fields))
    if (kinds and not complementary) or not (kinds or whole):
        lacking = kinds[max(kinds, key=len)][0] if kinds else unrelated[0]
        absent = [field for field in fields if field not in lacking.channels]
        absent = [field for field in absent if field not in logged] or absent
        raise missing(absent, lacking.name, names_in(lacking))
    for recording in unrelated:
        findings.add("Logs with none of the policy's channels were passed over", recording.name)
    return whole + (_paired(list(kinds.values())) if kinds else [])


def missing(fields: Sequence[str], place: str, known: Collection[str]) -> CrossgapError:
    if known and all(name.isdigit() for name in known):
        remedy = 'It has no header, so name its columns in job.toml: columns = ["time", ...].'
    else:
        remedy = (
            f"The nearest names to {fields[0]!r} are {nearest(fields[0], known) or 'none'}. "
            "If it was logged under another name, say so in job.toml; `crossgap inspect` lists "
            "every channel."
        )
    return CrossgapError(f"{place} has no channel {quoted(fields)}. {remedy}")


def _paired(kinds: list[list[Recording]]) -> list[Recording]:
    kinds.sort(key=len, reverse=True)
    runs: list[Recording] = []
    used: dict[str, list[Recording]] = {}
    for first in kinds[0]:
        parts = [first, *(_partner(first, others) for others in kinds[1:])]
        for part in parts:
            # One long file may serve several runs, but not two at the same time.
            for rival in (one for one in used.get(part.name, []) if _concurrent(first, one)):
                raise _unpaired(min(first, rival, key=lambda one: _kinship(one, part)), "no file")
            used.setdefault(part.name, []).append(first)
        runs.append(Recording([s for part in parts for s in part.streams], first.file, first.part))
    for spare in (one for kind in kinds for one in kind if one.name not in used):
        raise _unpaired(spare, "no file")
    return runs


def _partner(first: Recording, others: list[Recording]) -> Recording:
    """The file that covers the same time, and failing a single one, is named most alike."""
    others = [other for other in others if _concurrent(first, other)]
    beside = [other for other in others if _numbers(other) == _numbers(first)]
    ranks = [(_kinship(first, other), other) for other in beside or others]
    best = max((rank for rank, _ in ranks), default=None)
    partners = [other for rank, other in ranks if rank == best]
    if len(partners) != 1:
        raise _unpaired(first, "more than one file" if partners else "no file")
    return partners[0]


def _kinship(first: Recording, other: Recording) -> tuple[bool, bool, float]:
    likeness = difflib.SequenceMatcher(None, first.file, other.file, autojunk=False).ratio()
    return other.part == first.part, _numbers(other) == _numbers(first), likeness


def _numbers(recording: Recording) -> list[str]:
    return re.findall(r"\d+", recording.name)


def _concurrent(first: Recording, other: Recording) -> bool:
    ours, theirs = first.span, other.span
    return not (ours and theirs) or (ours[0] <= theirs[1] and theirs[0] <= ours[1])


def _unpaired(part: Recording, count: str) -> CrossgapError:
    return CrossgapError(
        f"{part.name} holds only {quoted(part.channels, 3)}, and {count} has the other channels "
        "for the same time. Stamp the files of a run with one clock, and give each run a folder."
    )
