"""What the default network's parts are made of. Images are (batch, height, width, channels)."""

from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from crossgap.learn.initial import new_dense
from crossgap.policy.mlp import Dense

Images = Float[Array, "batch height width channels"]


class Conv(eqx.Module):
    """3×3, with ReLU. Output i is centred on input stride · i."""

    taps: Dense
    stride: int = eqx.field(static=True)

    def __call__(self, x: Images) -> Images:
        kernel = self.taps.weight.reshape(3, 3, x.shape[-1], -1)
        layout = ("NHWC", "HWIO", "NHWC")
        y = jax.lax.conv_general_dilated(
            x, kernel, (self.stride,) * 2, ((1, 1), (1, 1)), dimension_numbers=layout
        )
        y = jax.nn.relu(y + self.taps.bias)
        return x + y if self.stride == 1 and x.shape[-1] == y.shape[-1] else y


def new_convs(
    channels: int, layers: Sequence[tuple[int, int]], rng: np.random.Generator
) -> tuple[Conv, ...]:
    """Each layer is (width, stride)."""
    convs = []
    for width, stride in layers:
        adds = stride == 1 and width == channels
        convs.append(Conv(new_dense(9 * channels, width, rng, 0.5 if adds else 2**0.5), stride))
        channels = width
    return tuple(convs)


def through(convs: Sequence[Conv], x: Images) -> Images:
    for conv in convs:
        x = conv(x)
    return x


def contrasted(image: Images) -> Images:
    """From levels of 0 to 255 to a scale that hardly depends on the exposure."""
    return 2 * jnp.log(image + 24.0) - 9.5


def pooled(image: Images, factor: int) -> Images:
    """The means of squares of pixels. A remainder at the right or bottom is left out."""
    if factor == 1:
        return image
    batch, height, width, channels = image.shape
    rows, columns = height // factor, width // factor
    whole = image[:, : rows * factor, : columns * factor]
    across = whole.reshape(batch, rows * factor, columns, factor, channels).mean(axis=3)
    return across.reshape(batch, rows, factor, columns, channels).mean(axis=2)


def sampled(
    image: Images, centre: Float[Array, "batch 2"], step: Float[Array, " batch"], side: int
) -> Images:
    """A square of `side` samples, `step` pixels apart. It is zero outside the image.

    Two products with tent weights do it, since those export and need no gather.
    """
    batch, height, width, channels = image.shape
    offsets = (np.arange(side, dtype=np.float32) - (side - 1) / 2)[None, :, None]
    step = step[:, None, None]
    reach = jnp.maximum(step, 1.0)

    def weights(axis: int, length: int) -> Float[Array, "batch side length"]:
        places = centre[:, axis][:, None, None] + step * offsets
        away = jnp.abs(places - np.arange(length, dtype=np.float32)[None, None]) / reach
        tents = jnp.maximum(1 - away, 0.0)
        return tents / jnp.maximum(tents.sum(axis=2, keepdims=True), 0.5)

    rows = jnp.matmul(weights(1, height), image.reshape(batch, height, width * channels))
    turned = rows.reshape(batch, side, width, channels).transpose(0, 2, 1, 3)
    both = jnp.matmul(weights(0, width), turned.reshape(batch, width, side * channels))
    return both.reshape(batch, side, side, channels).transpose(0, 2, 1, 3)
