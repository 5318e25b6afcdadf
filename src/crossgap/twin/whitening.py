"""How likely a model's misses are, once the part that earlier misses foretell is taken off.

A policy reacts to noise, so plain least squares on its logs is biased. Whitened misses are not.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.linalg
from jaxtyping import Float

from crossgap.twin.segments import Segments

Misses = Float[np.ndarray, "segments steps sensors"]

FREEDOM = 4.0  # of Student's t: impacts and dropped samples must not decide the fit
LONGEST_MEMORY, MOST_TERMS, ROWS_PER_TERM = 8, 140, 12


class Whitened(NamedTuple):
    memory: Float[np.ndarray, "order sensors sensors"]
    mixing: Float[np.ndarray, "sensors sensors"]
    weight: Float[np.ndarray, " rows"]
    innovation: Float[np.ndarray, "rows sensors"]
    loss: Float[np.ndarray, " rows"]  # negative log-likelihood
    squares: Float[np.ndarray, " sensors"]  # of each reading's own innovations, outliers and all
    past: Float[np.ndarray, "rows terms"]
    past_moments: Float[np.ndarray, "terms terms"]

    def apply(
        self, changes: Iterable[Misses], terms: int, segments: Segments
    ) -> Float[np.ndarray, "terms rows sensors"]:
        """What changes of the misses do to the innovations."""
        white = np.empty((terms, *self.innovation.shape), np.float32)
        root, taps = np.sqrt(self.weight, dtype=np.float32)[:, None], self.memory @ self.mixing
        # Term by term and step-major, which keeps each sum contiguous and in the cache.
        for result, change in zip(white, changes, strict=True):
            known = np.ascontiguousarray((change * segments.known[..., None]).swapaxes(0, 1))
            flat, count = known.reshape(-1, known.shape[2]), known.shape[1]
            total = flat @ self.mixing
            for lag, tap in enumerate(taps, 1):
                total[lag * count :] -= flat[: -lag * count] @ tap
            result[:] = total.reshape(known.shape).swapaxes(0, 1)[segments.scored] * root
        return white

    def gradient(self, segments: Segments) -> Misses:
        """Of half the squared innovations, by each miss: `apply`, run backwards."""
        back = np.zeros((*segments.scored.shape, len(self.mixing)), np.float32)
        back[segments.scored] = self.innovation * np.sqrt(self.weight)[:, None]
        total = back @ self.mixing.T
        for lag, tap in enumerate(self.memory @ self.mixing, 1):
            total[:, :-lag] -= back[:, lag:] @ tap.T
        return total * segments.known[..., None]

    def beyond_memory(
        self, changes: Float[np.ndarray, "terms rows sensors"]
    ) -> Float[np.ndarray, "terms rows sensors"]:
        """Less the part that a refit of the noise model would take up."""
        past = self.past * np.sqrt(self.weight, dtype=np.float32)[:, None]
        inverse = np.linalg.inv(self.past_moments)
        return changes - past @ (inverse @ (past.T @ changes)).astype(np.float32)


def whiten(
    misses: Misses,
    segments: Segments,
    weight: Float[np.ndarray, " rows"] | None = None,
) -> Whitened:
    """`misses` are in units of the model's own error, which is the least noise assumed."""
    width, rows = misses.shape[2], len(segments.unit)
    order = int(np.clip(min(MOST_TERMS, rows // ROWS_PER_TERM) // width, 1, LONGEST_MEMORY))
    padded = np.pad(misses * segments.known[..., None], ((0, 0), (order, 0), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, order + 1, axis=1)
    table = windows[segments.scored][..., ::-1].transpose(0, 2, 1).reshape(rows, -1)
    now, past = table[:, :width], table[:, width:]
    rounds, weight = (8, np.ones(rows)) if weight is None else (3, weight)
    for _ in range(rounds):
        rooted = table * np.sqrt(weight)[:, None]
        moments = rooted.T @ rooted + weight.sum() * np.eye(table.shape[1])
        memory = np.linalg.solve(moments[width:, width:], moments[width:, :width])
        covariance = (moments[:width, :width] - moments[:width, width:] @ memory) / weight.sum()
        root = np.linalg.cholesky(covariance)
        mixing = scipy.linalg.solve_triangular(root, np.eye(width), lower=True).T
        innovation = (now - past @ memory) @ mixing
        distance = (innovation**2).sum(axis=1) + (mixing**2).sum() + ((memory @ mixing) ** 2).sum()
        weight = (FREEDOM + width) / (FREEDOM + distance)
    loss = (FREEDOM + width) / 2 * np.log1p(distance / FREEDOM) + np.log(np.diag(root)).sum()
    return Whitened(
        memory.reshape(order, width, width).astype(np.float32),
        mixing.astype(np.float32),
        weight,
        (innovation * np.sqrt(weight)[:, None]).astype(np.float32),
        loss,
        ((now - past @ memory) ** 2).mean(axis=0) + 1,
        past.astype(np.float32),
        moments[width:, width:],
    )
