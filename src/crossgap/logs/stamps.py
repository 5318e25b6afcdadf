"""Find a log's time column, and turn its stamps into seconds."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from crossgap.errors import CrossgapError
from crossgap.logs.names import bind_names, fold
from crossgap.logs.recording import Column, Request

PER_SECOND = {"days": 1 / 86400, "s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}

_UNITS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "us": "us|μs|usecs?|micros|microseconds?",
    "ns": "ns|nsecs?|nanos|nanosecs?|nanoseconds?",
}
_UNIT = rf"(\.?\(?({'|'.join(_UNITS.values())})\)?)?"
# In order of trust. The last two may as well be a duration or a temperature, so they must rise.
_TIME_NAMES = (
    rf"%?time{_UNIT}",
    rf"(time\.?stamp|stamp|date\.?time|time)s?{_UNIT}",
    rf"(.*\.)?header\.stamp{_UNIT}",
    rf"(t|ts|date|elapsed|secs?|seconds|millis|micros|zeit|temps|tiempo|tempo|tijd){_UNIT}",
    rf"(.*[.:])?(sim|ros|wall|host|unix|run)?(time|timestamp|stamp)s?(\..*|{_UNIT})",
)
_SURE = 3
_LATEST = 1e11  # seconds; past it, a float cannot tell ticks apart
_CLOCK = "%H:%M:%S%.f"
_SPELLINGS = (
    *(f"%Y-%m-%d{gap}{_CLOCK}{zone}" for gap in "T " for zone in ("", "%#z")),
    *(f"%Y/%m/%d{gap}{_CLOCK}" for gap in "/ -"),
    *(f"{day} {_CLOCK}" for day in ("%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y")),
    *(
        f"{day} {clock}"
        for day in ("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y")
        for clock in (_CLOCK, "%I:%M:%S%.f %p")
    ),
)


def time_names(names: Collection[str], request: Request) -> list[str]:
    """The names that may be a clock, the likeliest first."""
    if request.time is not None:
        return list(bind_names([request.time], names).values())
    ranks = {name: rank for name in names if (rank := _rank(name)) is not None}
    return sorted(ranks, key=lambda name: (ranks[name], len(name), name))


def is_clock(name: str, stamps: pl.Series, request: Request) -> bool:
    """Whether a column that `time_names` offers really holds stamps."""
    if request.time is not None or _rank(name) in range(_SURE):
        return True
    if name in (request.channels or ()):  # `T` may be a temperature that the policy reads
        return False
    if stamps.dtype == pl.String:
        return bool(stamps.str.contains(r"\d:\d\d").any())
    return rises(stamps.to_physical().cast(pl.Float64).to_numpy())


def rises(values: Column) -> bool:
    steps = np.diff(values)
    up, down = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    return up > max(3 * down, len(steps) / 4)


def to_seconds(stamps: pl.Series, request: Request) -> tuple[Column | None, list[str]]:
    """The stamps in seconds, or None if they never change, and notes on what was assumed."""
    notes: list[str] = []
    if stamps.dtype == pl.String:
        stamps = _parse_dates(stamps, notes)
    if stamps.dtype.is_temporal():
        stamps = stamps.cast(pl.Datetime) if stamps.dtype == pl.Date else stamps
        unit = getattr(stamps.dtype, "time_unit", "ns")
        values = stamps.to_physical().cast(pl.Float64).to_numpy()
    else:
        values = stamps.cast(pl.Float64).to_numpy()
        unit = request.time_unit or _unit(stamps.name, values, request.dt, notes)
    if not (known := np.isfinite(values)).all():
        raise CrossgapError(
            f"The time column {stamps.name!r} has no value in row {np.argmin(known) + 1} of the "
            "data. Fill in that stamp, or delete the row."
        )
    if len(values) > 1 and values.min() == values.max():
        return None, [f"The time column {stamps.name!r} never changes, and was not used"]
    seconds = values if unit == "s" else values / PER_SECOND[unit]
    if len(seconds) and max(seconds.max(), -seconds.min()) > _LATEST:
        raise CrossgapError(
            f"The time column {stamps.name!r} reaches {np.abs(seconds).max():.3g} s. Mend that "
            'stamp or, if they are not seconds, set time_unit = "ms", "us" or "ns" in job.toml.'
        )
    return _mend_zeros(seconds, notes), notes


def _rank(name: str) -> int | None:
    folded = fold(name)
    return next((i for i, form in enumerate(_TIME_NAMES) if re.fullmatch(form, folded)), None)


def _unit(name: str, values: Column, dt: float | None, notes: list[str]) -> str:
    if name == "%time":  # rostopic echo -p
        return "ns"
    for unit, spellings in _UNITS.items():
        if re.search(rf"(^|[.(]|time|stamp)({spellings})\)?$", fold(name)):
            return unit
    head = values[:1000][np.isfinite(values[:1000])]
    steps = np.diff(head)
    if not (steps > 0).any():
        return "s"
    for unit in _UNITS:
        per_second = PER_SECOND[unit]
        if 1e9 < np.median(head) / per_second < 4e9 and np.median(steps) / per_second < 1e3:
            return unit  # a date between 2001 and 2096
    step = float(np.median(steps[steps > 0]))
    if 36_526 < head[0] < 73_050 and step < 2e-5:  # a spreadsheet's date, from 2000 to 2099
        notes.append(f"The time column {name!r} was read in days, as spreadsheets count dates")
        return "days"
    # A step of 1 may be a count of rows, which has no unit.
    fitting = [u for u, n in PER_SECOND.items() if dt and step > 1 and 0.5 < step / n / dt < 2]
    unit = fitting[0] if fitting else "ns" if step >= 1e6 else "s"
    if unit != "s":
        notes.append(f"From its steps, the time column {name!r} was read in {unit}")
    return unit


def _parse_dates(text: pl.Series, notes: list[str]) -> pl.Series:
    text = text.str.strip_chars().str.replace(r"(:\d\d),(\d)", "${1}.${2}")
    known = text.drop_nulls()
    if known.head(1).str.to_time(_CLOCK, strict=False).count():
        readings = [text.str.to_time(_CLOCK, strict=False)]
    else:
        readings = [
            text.str.to_datetime(spelling, time_unit="ns", time_zone="UTC", strict=False)
            for spelling in _SPELLINGS
            if known.head(1).str.to_datetime(spelling, time_zone="UTC", strict=False).count()
        ]
    whole = [reading for reading in readings if reading.count() == len(known)]
    if not whole:
        unread = text.filter(readings[0].is_null()).drop_nulls() if readings else known
        raise CrossgapError(
            f"The time column {text.name!r} holds {unread.first()!r}, which is neither a number "
            "nor a date and time. Write it in seconds, or as 2024-01-31 13:45:00.125."
        )
    if not whole[0].equals(whole[-1]):
        if not whole[0].diff().equals(whole[-1].diff()):
            raise CrossgapError(
                f"In the time column {text.name!r}, {known.first()!r} could have the day or the "
                "month first. Write the dates as 2024-01-31 13:45:00.125."
            )
        notes.append("Dates were read with the day first; the steps are the same either way")
    return whole[0]


def _mend_zeros(seconds: Column, notes: list[str]) -> Column:
    """A zero among the stamps of a clock that runs on is an unset stamp, not a restart."""
    if np.count_nonzero(seconds[1:]) == len(seconds) - 1 and not seconds[1:2].sum() > 1e3:
        return seconds
    stamped, zeros = np.flatnonzero(seconds), np.flatnonzero(seconds == 0)
    if len(stamped) < 2:
        return seconds
    step = np.median(np.diff(seconds[stamped]) / np.diff(stamped))
    after = np.searchsorted(stamped, zeros)
    earlier, later = stamped[np.maximum(after - 1, 0)], stamped[np.minimum(after, len(stamped) - 1)]
    runs_on = (seconds[earlier] > 0) & (seconds[later] >= seconds[earlier])
    far_from_zero = seconds[later] > np.where(after == 0, 1000, 2) * step * abs(later - zeros)
    unset = zeros[runs_on & far_from_zero]
    if step <= 0 or not len(unset):
        return seconds
    notes.append("Rows with a stamp of zero were placed evenly between their neighbours")
    mended = seconds.copy()
    beyond = unset - np.clip(unset, stamped[0], stamped[-1])
    mended[unset] = np.interp(unset, stamped, seconds[stamped]) + beyond * step
    return mended
