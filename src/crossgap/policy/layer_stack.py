"""Gather a graph's arithmetic, one operation at a time, into an `Mlp`'s layers."""

import dataclasses
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int

from crossgap.policy.mlp import Activation, Clip, Dense, Layer, Mlp, Rescale


class NotAnMlp(Exception):
    pass


class LayerStack:
    """Its layers hold NumPy arrays, so that building them compiles nothing."""

    def __init__(self, width: int) -> None:
        self.width = self._input_width = width
        self._layers: list[Any] = []
        self._inputs_used: Int[np.ndarray, " width"] | None = np.arange(width)
        self._open: str | None = None  # the field of the last layer that may still be filled

    def dense(self, weight: Float[np.ndarray, "inputs outputs"]) -> None:
        if weight.ndim != 2 or len(weight) != self.width:
            raise NotAnMlp
        if self._inputs_used is not None:
            weight = self._read_all_inputs(weight, self._inputs_used)
        self.width = weight.shape[1]
        self._add(Dense, weight, np.zeros(self.width), leaves_open="bias")

    def shift(self, offset: np.ndarray) -> None:
        if not self._fill("bias", offset):
            self._add(Rescale, self._vector(offset), np.ones(self.width), leaves_open="scale")

    def scale(self, factor: np.ndarray) -> None:
        if not self._fill("scale", factor):
            self._add(Rescale, np.zeros(self.width), self._vector(factor))

    def clip(self, low: np.ndarray | None, high: np.ndarray | None) -> None:
        if low is None and high is not None and self._fill("high", high):
            return
        lows = self._vector(-np.inf if low is None else low)
        highs = self._vector(np.inf if high is None else high)
        self._add(Clip, lows, highs, leaves_open="high" if high is None else None)

    def activate(self, name: str) -> None:
        self._add(Activation, name)

    def select(self, columns: np.ndarray) -> None:
        """Keep these columns of the signal, by dropping the others from the layers that make it."""
        if np.array_equal(columns, np.arange(self.width)):
            return
        if not np.isin(columns, np.arange(self.width)).all():
            raise NotAnMlp  # constants were mixed in
        columns = columns.astype(int)
        for index in reversed(range(len(self._layers))):
            self._layers[index] = jax.tree.map(lambda a: a[..., columns], self._layers[index])
            if isinstance(self._layers[index], Dense):
                break
        if self._inputs_used is not None:
            self._inputs_used = self._inputs_used[columns]
        self.width = len(columns)

    def finish(self) -> Mlp:
        if self._inputs_used is not None:
            raise NotAnMlp  # no dense layer, so nothing to train
        return Mlp(tuple(self._layers))

    def _read_all_inputs(self, weight: np.ndarray, used: np.ndarray) -> np.ndarray:
        """Put the layers so far, and the first weights, back in the order of the inputs."""
        if len(set(used)) < len(used):
            raise NotAnMlp
        place = np.zeros(self._input_width, int)
        place[used] = np.arange(len(used))
        self._layers = jax.tree.map(lambda vector: vector[place], self._layers)
        self._inputs_used = None
        return weight[place] * np.isin(np.arange(self._input_width), used)[:, None]

    def _add(self, kind: type[Layer], *fields: Any, leaves_open: str | None = None) -> None:
        self._layers.append(kind(*fields))
        self._open = leaves_open

    def _fill(self, field: str, values: np.ndarray) -> bool:
        if self._open != field:
            return False
        self._layers[-1] = dataclasses.replace(self._layers[-1], **{field: self._vector(values)})
        self._open = None
        return True

    def _vector(self, values: np.ndarray | float) -> Float[np.ndarray, " width"]:
        if np.size(values) not in (1, self.width):
            raise NotAnMlp
        return np.broadcast_to(np.ravel(values), self.width)
