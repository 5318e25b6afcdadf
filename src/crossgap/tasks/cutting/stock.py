"""The workpiece as a height map along the cut, from which the saw removes material. In mm."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

SPACING = 0.5
NODES = np.arange(128, dtype=np.float32) * SPACING
# A blade that rests on the face it has just cut still rubs on it.
TOUCHING = -1e-6


class Engagement(NamedTuple):
    heights: Float[Array, " nodes"]
    entry: Float[Array, ""]  # rad; equal to `exit` in free air
    exit: Float[Array, ""]


def engage(
    heights: Float[Array, " nodes"],
    radius: float,
    lowest: Float[Array, " 2"],
    velocity: Float[Array, " 2"],
) -> Engagement:
    """Remove what the disc overlaps, and find the arc of it that is in the material.

    `lowest` is the disc's lowest point and `velocity` its rate, both (along the feed, up).
    """
    ahead = NODES - lowest[0]
    # R − √(R² − x²), in a form that keeps single precision near x = 0.
    rise = ahead**2 / (radius + jnp.sqrt(jnp.maximum(radius**2 - ahead**2, 0)))
    blade = jnp.where(jnp.abs(ahead) < radius, lowest[1] + rise, jnp.inf)
    cutting = heights - blade >= TOUCHING
    first = jnp.where(cutting, NODES, NODES[-1] + SPACING).min()
    last = jnp.where(cutting, NODES, -SPACING).max()

    # Between nodes, teeth leave where the disc meets the next node's height...
    next_node = jnp.minimum(jnp.round(last / SPACING).astype(int) + 1, len(NODES) - 1)
    depth = jnp.clip(heights[next_node] - lowest[1], 0, radius)
    leaves = jnp.clip(lowest[0] + jnp.sqrt(depth * (2 * radius - depth)), last, last + SPACING)
    # ...and enter where the chip's thickness passes zero.
    tangent = radius * velocity[1] / (jnp.hypot(*velocity) + 1e-9)
    enters = jnp.clip(lowest[0] + tangent, first - SPACING, first)

    arc = jnp.clip(jnp.stack([enters, leaves]), 0, NODES[-1])
    entry, exit_ = jnp.arcsin(jnp.clip((arc - lowest[0]) / radius, -1, 1))
    return Engagement(jnp.minimum(heights, blade), entry, jnp.where(first <= last, exit_, entry))
