"""The grasping paper's network: two convolutions and two tanh layers, from an 80×60 image.

The paper does not mention pooling, the batch or the pixels' scale. Here each convolution has a
stride of 2, with no pooling, and a batch is 32. Pixels lose the training set's mean image, and keep
a wide scale: from 0 to 1, the penalty on the weights leaves only the mean pose. Weights start as
PyTorch's do.
"""

from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt8

from crossgap.learn.supervised import fit, in_batches
from crossgap.policy.mlp import Activation, Dense, Mlp, Rescale

WIDTH, HEIGHT = 80, 60
BATCH, RATE, L2 = 32, 0.001, 0.001
PER_LEVEL = 0.5

Small = UInt8[np.ndarray, "images 60 80 3"]


class Architecture(NamedTuple):
    """The defaults won the paper's search on its canonical set."""

    first_filters: int = 8
    second_filters: int = 16
    first_units: int = 64
    second_units: int = 512
    epochs: int = 110


class PaperNetwork(eqx.Module):
    first: Dense  # a row for each tap's row, column and channel, in that order
    second: Dense
    head: Mlp
    to_units: Rescale
    from_levels: Rescale

    def __call__(self, image: Float[Array, "batch 60 80 3"]) -> Float[Array, "batch targets"]:
        """From levels of 0 to 255, to targets in their own units."""
        return self.to_units(self.scaled(image))

    def scaled(self, image: Float[Array, "batch 60 80 3"]) -> Float[Array, "batch targets"]:
        """The convolutions as matrix products, each padded at the right and bottom.

        With the batch as the last axis, and the first layer computed apart for the even and odd
        rows and columns, nothing is strided on the way back. That is twice as fast as XLA's own.
        """
        rows, columns = HEIGHT // 4, WIDTH // 4
        planes = jnp.pad(
            self.from_levels(image).transpose(3, 1, 2, 0), ((0, 0), (0, 4), (0, 4), (0, 0))
        )
        taps = [(down, right) for down in range(3) for right in range(3)]

        def every_fourth(top: int, left: int) -> Array:
            ends = (3, top + HEIGHT, left + WIDTH, planes.shape[3])
            return jax.lax.slice(planes, (0, top, left, 0), ends, (1, 4, 4, 1))

        def layer(weights: Dense, parts: list[Array]) -> Array:
            stack = jnp.concatenate(parts, axis=0)
            flat = jnp.matmul(weights.weight.T, stack.reshape(len(weights.weight), -1))
            return jax.nn.relu(flat + weights.bias[:, None]).reshape(
                len(weights.bias), rows, columns, -1
            )

        phases = {
            (row, column): layer(
                self.first, [every_fourth(2 * row + i, 2 * column + j) for i, j in taps]
            )
            for row in range(2)
            for column in range(2)
        }
        shifted = [
            jnp.pad(
                phases[i % 2, j % 2][:, i // 2 :, j // 2 :],
                ((0, 0), (0, i // 2), (0, j // 2), (0, 0)),
            )
            for i, j in taps
        ]
        return self.head(
            layer(self.second, shifted).reshape(len(self.second.bias) * rows * columns, -1).T
        )


def new_network(
    architecture: Architecture, images: Small, to_units: Rescale, rng: np.random.Generator
) -> PaperNetwork:
    def dense(inputs: int, outputs: int) -> Dense:
        drawn = rng.uniform(-1, 1, (inputs + 1, outputs)).astype(np.float32) / inputs**0.5
        return Dense(jnp.asarray(drawn[1:]), jnp.asarray(drawn[0]))

    first, second, wide, wider, _ = architecture
    tanh, flat = Activation("tanh"), second * WIDTH * HEIGHT // 16
    head = (dense(flat, wide), tanh, dense(wide, wider), tanh, dense(wider, len(to_units.scale)))
    from_levels = Rescale(jnp.asarray(-images.mean(axis=0), jnp.float32), jnp.float32(PER_LEVEL))
    return PaperNetwork(
        dense(27, first), dense(9 * first, second), Mlp(head), to_units, from_levels
    )


def units_of(names: tuple[str, ...], targets: Float[np.ndarray, "images targets"]) -> Rescale:
    """Angles are learned in turns, as the paper's losses imply, and the rest in their ranges."""
    angles = np.array([name.endswith("_deg") for name in names])
    scale = np.where(angles, 360, np.ptp(targets, axis=0) + 1e-6)
    return Rescale(
        *jnp.asarray([np.where(angles, 0, targets.mean(axis=0) / scale), scale], jnp.float32)
    )


def trained_network(
    architecture: Architecture,
    images: Small,
    targets: Float[np.ndarray, "images targets"],
    to_units: Rescale,
    rows: Int[np.ndarray, " taught"],
    rng: np.random.Generator,
) -> PaperNetwork:
    network = new_network(architecture, images[rows], to_units, rng)
    order = np.concatenate([rng.permutation(rows) for _ in range(architecture.epochs)])
    wanted = (targets / to_units.scale - to_units.offset).astype(np.float32)
    return fit(
        network,
        penalised_loss,
        (images, wanted),
        rng,
        steps=-(-len(order) // BATCH),
        batch=BATCH,
        rate=RATE,
        anneal=False,
        order=order,
        label="Training",
    )


def penalised_loss(
    network: PaperNetwork, rows: tuple[Array, Array], _: object = None
) -> Float[Array, ""]:
    """The penalty's gradient is L2 times each weight, as PyTorch's Adam adds it."""
    weights = jax.tree.leaves((network.first, network.second, network.head))
    error = jnp.mean((network.scaled(rows[0]) - rows[1]) ** 2)
    return error + L2 / 2 * sum(jnp.sum(one**2) for one in weights)


def predictions(network: PaperNetwork, images: Small) -> Float[np.ndarray, "images targets"]:
    return in_batches(partial(_predicted, network), images, BATCH)


def scaled_error(to_units: Rescale, found: np.ndarray, targets: np.ndarray) -> float:
    """The paper's test loss."""
    return float(np.mean(((found - targets) / np.asarray(to_units.scale)) ** 2))


def folds(count: int, parts: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each fold's rows to train and to test on. The rows are in random order already."""
    rows = np.arange(count)
    return [(np.setdiff1d(rows, test), test) for test in np.array_split(rows, parts)]


@eqx.filter_jit
def _predicted(network: PaperNetwork, images: Small) -> Float[Array, "batch targets"]:
    return network(jnp.asarray(images, jnp.float32))
