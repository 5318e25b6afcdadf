"""Where the table is in a text file: its separator, its header and its first row."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from crossgap.errors import CrossgapError
from crossgap.logs import limits
from crossgap.logs.names import quoted
from crossgap.logs.recording import NoTable
from crossgap.runtime.csv_text import from_text

# A comma or a space also turns up inside the cells of files with the other separators.
_SEPARATORS = ["\t", ";", "|", ",", " "]
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.I)
_STAMP = re.compile(r".{0,20}\d:\d\d:\d\d.{0,20}")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # and not a spreadsheet's error
UNNAMED = "column "
MISSING = frozenset(("NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"))


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    first_line: int  # counting from 0
    numeric: list[bool]
    decimal_comma: bool
    rows: list[list[str]]  # the first rows of data
    header_line: int | None


def sniff_separator(lines: list[str]) -> str:
    rows = [re.sub(r'"[^"]*"', "0", line).strip(" ") for line in lines if re.search(r"\d", line)]
    rows = [row for row in rows if not _COMMENT.match(row)][-20:]
    sniffer = csv.Sniffer()
    sniffer.preferred = _SEPARATORS
    # Ragged rows leave the sniffer undecided, and one row alone cannot be ragged.
    for sample in (rows, rows[len(rows) // 2 :][:1]):
        try:
            return sniffer.sniff("\n".join(sample).replace("'", ""), "".join(_SEPARATORS)).delimiter
        except csv.Error:
            continue
    return ","


def find_layout(lines: list[str], separator: str, given: tuple[str, ...]) -> Layout:
    """`lines` start the file. `given` names the columns of a table with no header."""
    cells = [_split(line, separator) for line in lines]
    candidates = [
        index
        for index, row in enumerate(cells)
        if any(map(_is_value, row)) and not _COMMENT.match(lines[index])
    ]
    if not candidates:
        raise NoTable("It holds no rows of numbers.")
    tail = [cells[index] for index in candidates[len(candidates) // 2 :][-30:]]
    width = Counter(map(len, tail)).most_common(1)[0][0]
    limits.refuse_past(limits.CHANNELS, width, "columns")
    columns = [
        list(filter(None, c)) for c in zip(*(r for r in tail if len(r) == width), strict=True)
    ]
    valued = [2 * sum(map(_is_value, column)) >= len(column) for column in columns]

    def is_data(row: list[str]) -> bool:
        return len(row) == width and all(
            _is_value(cell) or not cell for cell, value in zip(row, valued, strict=True) if value
        )

    clean = next((index for index in candidates if is_data(cells[index])), candidates[-1])
    header = _header(cells[:clean], width)
    counting = [str(index) for index in range(width)]
    fractions = all(any("." in cell for cell in row) for row in tail)
    if header is None and fractions and cells[clean] in (counting, ["", *counting[:-1]]):
        header = clean  # pandas' names for the columns of a bare array
    first = clean if header is None else next((i for i in candidates if i > header), None)
    if first is None:
        raise NoTable("It holds no rows of numbers.")
    names = _names(None if header is None else cells[header], width, given)
    numbers = [[cell for cell in column if _NUMBER.fullmatch(cell)] for column in columns]
    numeric = [2 * len(found) >= len(c) for found, c in zip(numbers, columns, strict=True)]
    numeric += [True] * (len(names) - width)
    rows = [cells[index] for index in candidates if index >= first]
    return Layout(separator, names, first, numeric, _decimal_comma(rows, separator), rows, header)


def _split(line: str, separator: str) -> list[str]:
    bare = line.lstrip("#").strip(" ") if _COMMENT.match(line) else line
    row = next(csv.reader([bare], delimiter=separator, skipinitialspace=separator != " "), [])
    row = [cell.strip(" ") for cell in row] if " " in bare else row
    return row if MISSING.isdisjoint(row) else ["" if cell in MISSING else cell for cell in row]


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _STAMP.fullmatch(cell))


def _header(rows: list[list[str]], width: int) -> int | None:
    """The row of names among those above the data."""

    def likeness(index: int) -> tuple[bool, int, bool, int]:
        names = [cell for cell in rows[index] if cell and not _is_value(cell)]
        timed = any(re.search(r"time|stamp|^t$", name, re.I) for name in names)
        # A row of units stands below the names, and repeats itself or is shorter.
        units = index > 0 and len(rows[index - 1]) == width and all(rows[index - 1]) and not timed
        return abs(len(rows[index]) - width) <= 1, len(set(names)), not units, index

    full = [i for i, row in enumerate(rows) if 2 * sum(map(bool, row)) > width]
    return max(full, key=likeness, default=None)


def _names(header: list[str] | None, width: int, given: tuple[str, ...]) -> list[str]:
    if header is None:
        if given and len(given) != width:
            raise CrossgapError(
                f"It has {width} columns, but `columns` in job.toml names {len(given)}."
            )
        return list(given) or [str(index) for index in range(width)]
    while len(header) > width and not header[-1]:
        header = header[:-1]
    padded = header + [""] * (width - len(header))
    names = [from_text(name) or f"{UNNAMED}{index}" for index, name in enumerate(padded)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise CrossgapError(
            f"Its header repeats {quoted(repeated)}. Give each column its own name."
        )
    return names


def _decimal_comma(rows: list[list[str]], separator: str) -> bool:
    commas = [cell for row in rows for cell in row if "," in cell and _NUMBER.fullmatch(cell)]
    if not commas:
        return False
    points = [cell for row in rows for cell in row if "." in cell and _NUMBER.fullmatch(cell)]
    for cells in (points, [] if separator == ";" else commas):
        if cells and all(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in cells):
            raise CrossgapError(
                f"The mark in {cells[0]!r} could stand for decimals or thousands. "
                "Save the numbers with a decimal point and no grouping."
            )
    return True
