"""The default network's three parts: find the object, look at it closely, and place the camera."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from crossgap.learn.initial import new_dense, new_mlp
from crossgap.perception.layers import Conv, Images, new_convs, through
from crossgap.perception.lens import grid
from crossgap.policy.mlp import Dense, Mlp

CELL = 8  # pixels of the working image between the heat map's cells
KEYPOINTS = 16


def cells(rows: int, columns: int) -> Float[np.ndarray, "cells 2"]:
    """The heat map's cells, in the working image."""
    return (CELL * grid(columns, rows) + 0.5).astype(np.float32)


class Finder(eqx.Module):
    """From the working image at half size to a logit for each cell, and the pixel that it means."""

    convs: tuple[Conv, ...]
    out: Dense

    def __call__(
        self, halved: Images
    ) -> tuple[Float[Array, "batch cells"], Float[Array, "batch cells 2"]]:
        found = self.out(through(self.convs, halved))
        batch, rows, columns, _ = found.shape
        found = found.reshape(batch, rows * columns, 3)
        return 2 * found[:, :, 0] - 4, cells(rows, columns)[None] + CELL * found[:, :, 1:]


class Reading(NamedTuple):
    logit: Float[Array, " batch"]  # that the object is near the patch's centre
    offset: Float[Array, "batch 2"]  # of its anchor, in the patch's half-widths
    farther: Float[Array, " batch"]  # the log of its distance over the expected one
    cos: Float[Array, "batch angles"]
    sin: Float[Array, "batch angles"]


class Reader(eqx.Module):
    """Reads a patch that is scaled to the size that the object would have there."""

    convs: tuple[Conv, ...]
    head: Mlp

    def __call__(self, patch: Images, view: Float[Array, "batch 6"]) -> Reading:
        # Beside the patch, its contrast about its middle: a pale object's edges are faint.
        rim = patch.shape[1] // 4
        middle = patch[:, rim : 3 * rim, rim : 3 * rim]
        level = middle.mean(axis=(1, 2), keepdims=True)
        spread = jnp.sqrt(jnp.square(middle - level).mean(axis=(1, 2, 3), keepdims=True) + 0.01)
        both = [2 * jnp.tanh(0.5 * (patch - level) / spread), 0.5 * patch]
        features = through(self.convs, jnp.concatenate(both, axis=3))
        batch, rows, columns, width = features.shape
        flat = features.reshape(batch, rows * columns * width)
        read = self.head(jnp.concatenate([flat, 8 * view], axis=1))
        angles = (read.shape[1] - 4) // 2
        cos, sin = read[:, 4 : 4 + angles], read[:, 4 + angles :]
        return Reading(2 * read[:, 0], 0.2 * read[:, 1:3], 0.2 * read[:, 3], cos, sin)


class Glance(eqx.Module):
    """From the whole image, small, to how the camera has turned and shifted.

    It learns its own landmarks. Only their places and strengths reach the last layers, which
    therefore cannot learn the training images by heart.
    """

    early: tuple[Conv, ...]
    late: tuple[Conv, ...]
    landmarks: Dense
    head: Mlp

    def __call__(self, image: Images) -> Float[Array, "batch 6"]:
        features = through(self.early, image)
        batch, rows, columns, _ = features.shape
        places = (grid(columns, rows) / (columns - 1, rows - 1) * 4 - 2).astype(np.float32)
        beside = features[..., :2] * 0 + places.reshape(1, rows, columns, 2)
        heat = self.landmarks(through(self.late, jnp.concatenate([features, beside], axis=3)))
        heat = heat.reshape(batch, rows * columns, KEYPOINTS).transpose(0, 2, 1)
        weights = jax.nn.softmax(heat, axis=2)
        found = jnp.matmul(weights, places).reshape(batch, 2 * KEYPOINTS)
        strength = jnp.tanh(0.2 * (weights * heat).sum(axis=2))
        return self.head(jnp.concatenate([found, strength], axis=1))


def new_finder(rng: np.random.Generator) -> Finder:
    convs = new_convs(3, ((16, 2), (32, 2), (32, 1), (32, 1), (32, 1)), rng)
    return Finder(convs, new_dense(32, 3, rng, 0.1))


def new_reader(side: int, angles: int, rng: np.random.Generator) -> Reader:
    convs = new_convs(6, ((24, 2), (24, 1), (48, 2), (48, 1), (64, 2)), rng)
    widths = ((side // 8) ** 2 * 64 + 6, 64 + 64 * bool(angles), 64, 4 + 2 * angles)
    return Reader(convs, new_mlp(widths, rng, "swish", 0.1))


def new_glance(rng: np.random.Generator) -> Glance:
    return Glance(
        new_convs(3, ((16, 2), (30, 2)), rng),
        new_convs(32, ((32, 1), (32, 1)), rng),
        new_dense(32, KEYPOINTS, rng),
        new_mlp((3 * KEYPOINTS, 64, 64, 6), rng, "swish", 0.1),
    )
