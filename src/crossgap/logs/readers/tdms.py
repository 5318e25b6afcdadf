"""National Instruments' TDMS files. A channel is named `group.channel`."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from nptdms import TdmsChannel, TdmsFile

from crossgap.errors import CrossgapError
from crossgap.logs import limits, stamps
from crossgap.logs.arrays import from_arrays
from crossgap.logs.recording import PEEK_ROWS, Column, Recording, Request, Stream


def read(path: Path, request: Request) -> list[Recording]:
    with _refusing_damage(), TdmsFile.open(path) as file:
        found = {f"{one.group_name}.{one.name}": one for g in file.groups() for one in g.channels()}
        limits.refuse_past(limits.CHANNELS, len(found), "channels")
        channels = {name: one for name, one in found.items() if len(one) and one.dtype.kind != "O"}
        clocks = stamps.time_names([one.name for one in channels.values()], request)
        needed = {
            name: one
            for name, one in channels.items()
            if request.wants(name) or request.wants(one.name) or one.name in clocks
        }
        limits.refuse_past(limits.VALUES, sum(map(len, needed.values())), "numbers to read")
        arrays = {n: one[: PEEK_ROWS if request.peek else None] for n, one in needed.items()}
        starts = [one.properties.get("wf_start_time") for one in channels.values()]
        origin = min((start for start in starts if start is not None), default=None)

        waveforms: dict[tuple[float, float, int], dict[str, Column]] = {}
        for name, one in needed.items():
            step = one.properties.get("wf_increment", 0)
            if step > 0 and not clocks and one.dtype.kind in "biuf":
                timing = (_start(one, origin), float(step), len(arrays[name]))
                waveforms.setdefault(timing, {})[name] = arrays.pop(name).astype(np.float64)
    streams = [
        Stream(start + step * np.arange(rows), group)
        for (start, step, rows), group in waveforms.items()
    ]
    plain = from_arrays(
        arrays, Request(dt=request.dt, time=request.time, time_unit=request.time_unit)
    )
    streams += plain[0].streams
    read_names = {name for stream in streams for name in stream.channels}
    bare = [one.name for one in found.values()]
    aliases = {found[name].name: name for name in read_names if bare.count(found[name].name) == 1}
    return [Recording(streams, notes=plain[0].notes, aliases=aliases)]


def _start(channel: TdmsChannel, origin: np.datetime64 | None) -> float:
    began = channel.properties.get("wf_start_time")
    later = 0.0 if began is None or origin is None else (began - origin) / np.timedelta64(1, "s")
    return float(later + channel.properties.get("wf_start_offset", 0.0))


class _Complaints(logging.Filter):
    def __init__(self) -> None:
        self.messages: list[str] = []

    def filter(self, record: logging.LogRecord) -> bool:
        self.messages += [record.getMessage()] * (record.levelno >= logging.WARNING)
        return False


@contextlib.contextmanager
def _refusing_damage() -> Iterator[None]:
    """npTDMS reads what it can of a cut file, and only logs a warning."""
    complaints = _Complaints()
    loggers = [logging.getLogger(f"nptdms.{module}") for module in ("reader", "tdms_segment")]
    for logger in loggers:
        logger.addFilter(complaints)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(complaints)
    if complaints.messages:
        raise CrossgapError(
            f"It looks cut off or damaged ({complaints.messages[0]}). Copy it again."
        )
