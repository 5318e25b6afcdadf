"""Weak pairs of simulated and real windows, from their latent codes."""

import numpy as np
from jaxtyping import Float, Int

NEIGHBOURS = 10


def cosine_similarity(
    sim: Float[np.ndarray, "sim latent"], real: Float[np.ndarray, "real latent"]
) -> Float[np.ndarray, "sim real"]:
    """Equation 14."""
    sim, real = (
        codes / (np.linalg.norm(codes, axis=1, keepdims=True) + 1e-12) for codes in (sim, real)
    )
    return sim @ real.T


def partners(
    similarity: Float[np.ndarray, "sim real"], spread_out: bool
) -> Int[np.ndarray, " sim"]:
    """Equation 15: each simulated window's closest real one.

    `spread_out` marks down real windows that are close to many (cross-domain local scaling).
    """
    if spread_out:
        similarity = 2 * similarity - np.sort(similarity, axis=0)[-NEIGHBOURS:].mean(axis=0)
    return similarity.argmax(axis=1)
