"""Put named values in a policy's order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from crossgap.errors import CrossgapError, nearest

if TYPE_CHECKING:
    from jaxtyping import Float
    from numpy.typing import ArrayLike


class Row:
    """Fills one array from a vector, or from a dict by channel (`gyro.0`) or term (`gyro`)."""

    def __init__(self, names: Sequence[str], values: Float[np.ndarray, " width"]) -> None:
        self.names, self.values = tuple(names), values
        self._keys: tuple[str, ...] | None = None
        self._places: list[tuple[str, slice | list[int], int]] = []

    def fill(self, given: ArrayLike | Mapping[str, ArrayLike]) -> None:
        values = self.values
        try:
            # Comparing types first spares the usual case a slower test.
            if type(given) is np.ndarray or not isinstance(given, Mapping):
                array = np.asarray(given)
                if array.shape != values.shape and array.shape != (1, *values.shape):
                    raise CrossgapError(
                        f"Expected {len(values)} values, but got an array of shape {array.shape}. "
                        "Pass one value per channel, in the policy's order."
                    )
                values[:] = array
                return
            if tuple(given) != self._keys:
                self._places, self._keys = self._locate(tuple(given)), tuple(given)
            for key, place, count in self._places:
                array = np.asarray(given[key]).ravel()
                if len(array) != count:
                    raise CrossgapError(
                        f"{key!r} holds {len(array)} values, but has {count} channels. "
                        "Pass one value for each."
                    )
                values[place] = array
        except (TypeError, ValueError) as error:
            raise CrossgapError(f"Cannot read the values ({error}). Pass numbers.") from error

    def _locate(self, keys: Sequence[str]) -> list[tuple[str, slice | list[int], int]]:
        if not self.names:
            raise CrossgapError("The policy does not name its channels. Pass an array, not a dict.")
        columns: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            key = name
            while key and key not in keys:
                key = key.rpartition(".")[0]
            if not key:
                raise CrossgapError(
                    f"No value was given for the channel {name!r}. The nearest names given are: "
                    f"{nearest(name, map(str, keys))}. Add it, or its whole term."
                )
            columns.setdefault(key, []).append(column)
        return [(key, self._place(key, found), len(found)) for key, found in columns.items()]

    def _place(self, term: str, columns: list[int]) -> slice | list[int]:
        """Where a term's values go. Value i is `term.i`, wherever the policy reads that."""
        ends = [self.names[column][len(term) + 1 :] for column in columns]
        if all(end.isdecimal() for end in ends):
            by_index = dict(zip(map(int, ends), columns, strict=True))
            if max(by_index) >= len(by_index):
                raise CrossgapError(
                    f"The policy reads only some values of {term!r}. "
                    f"Pass each under its own name, such as {self.names[columns[0]]!r}."
                )
            columns = [by_index[index] for index in range(len(by_index))]
        # A slice is several times quicker to assign to.
        in_a_row = columns == list(range(columns[0], columns[-1] + 1))
        return slice(columns[0], columns[-1] + 1) if in_a_row else columns
