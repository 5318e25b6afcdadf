"""Sentences about logs, each said once however many files it holds for."""

from collections import Counter, defaultdict
from pathlib import PurePath

from crossgap.logs.names import quoted


class Findings:
    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = defaultdict(dict)
        self._counts: Counter[str] = Counter()

    def add(self, sentence: str, place: str = "") -> None:
        self._places[sentence][PurePath(place).name] = None

    def count(self, what: str, place: str, count: int) -> None:
        """Add to a total that is told as "what: total"."""
        if count:
            self.add(what, place)
            self._counts[what] += int(count)

    def sentences(self) -> list[str]:
        told = []
        for sentence, places in self._places.items():
            total = f": {self._counts[sentence]:,}" if sentence in self._counts else ""
            where = f" (in {quoted(places, 3)})" if any(places) else ""
            told.append(f"{sentence}{total}{where}.")
        return told
