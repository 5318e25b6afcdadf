"""Mechanistic milling forces, tooth by tooth, in mm, N and rad.

A tooth's angle is 0 where it points into the material and grows toward the feed. Vectors in the
blade's plane are (along the feed, into the material), and forces act on the tool.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float


class Saw(NamedTuple):
    """The defaults are Table 2 of the cutting paper: no helix, so no axial force."""

    teeth: int = 50
    radius: float = 25.0
    width: float = 0.5
    rpm: float = 1000.0

    @property
    def pitch(self) -> float:
        return 2 * math.pi / self.teeth

    @property
    def spin(self) -> float:
        return self.rpm * 2 * math.pi / 60


class Material(NamedTuple):
    """Cutting coefficients in N/mm², edge coefficients in N/mm."""

    tangential_cutting: Float[Array, ""] | float
    radial_cutting: Float[Array, ""] | float
    tangential_edge: Float[Array, ""] | float
    radial_edge: Float[Array, ""] | float


def tooth_forces(
    saw: Saw,
    material: Material,
    entry: Float[Array, ""],
    exit_: Float[Array, ""],
    velocity: Float[Array, " 2"],
    spindle: Float[Array, ""],
    duration: float,
    widest_arc: float = math.pi,
) -> Float[Array, " 2"]:
    """The mean force while the saw turns on from the angle `spindle` for `duration` seconds.

    Each tooth counts for the part of its sweep that lies between `entry` and `exit_`. Teeth pass
    faster than the controller samples, so a force taken at one instant would alias.
    """
    sweep = saw.spin * duration
    first = entry - sweep + (spindle - entry + sweep) % saw.pitch
    teeth = first + saw.pitch * jnp.arange(math.ceil((widest_arc + sweep) / saw.pitch))
    start, end = jnp.maximum(teeth, entry), jnp.minimum(teeth + sweep, exit_)
    share = jnp.maximum(end - start, 0) / sweep
    sin, cos = _sin_cos((start + end) / 2)
    feed_per_tooth = velocity * saw.pitch / saw.spin
    chip = jnp.maximum(feed_per_tooth[0] * sin + feed_per_tooth[1] * cos, 0)
    tangential = share * saw.width * (material.tangential_cutting * chip + material.tangential_edge)
    radial = share * saw.width * (material.radial_cutting * chip + material.radial_edge)
    return jnp.stack(
        [(-tangential * cos - radial * sin).sum(), (tangential * sin - radial * cos).sum()]
    )


def _sin_cos(
    angle: Float[Array, " teeth"],
) -> tuple[Float[Array, " teeth"], Float[Array, " teeth"]]:
    """Within 1e-5 from −π to π. Unlike `jnp.sin`, a polynomial is vectorised on a CPU."""
    half = angle / 2
    sin = half * jnp.polyval(jnp.array([1 / 362880, -1 / 5040, 1 / 120, -1 / 6, 1]), half**2)
    cos = jnp.polyval(jnp.array([-1 / 3628800, 1 / 40320, -1 / 720, 1 / 24, -1 / 2, 1]), half**2)
    return 2 * sin * cos, cos**2 - sin**2
