"""The rig's simulated wrist force sensor, in N. It carries the tool, whose motor is running."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from crossgap.robots.chain import GRAVITY, apply
from crossgap.tasks.cutting.arm import BELIEVED_TOOL_MASS, TOOL_MASS
from crossgap.tasks.cutting.job import CYCLE

NOISE = 0.5  # per 500 Hz sample: the gauges' 0.1 N, and the gearbox's rattle
IMBALANCE = 0.5  # 0.3 kg turning 0.15 mm off its axis at 1000 rpm
DRIFT = 0.05  # N/s, as the motor warms the sensor
CUTOFF = 30.0  # Hz
TARE_SAMPLES = 25
# A 2% class of sensor: gain errors on the diagonal, crosstalk off it.
CALIBRATION = np.array([[1.015, 0.01, -0.02], [-0.01, 0.985, 0.015], [0.02, -0.015, 1.02]])

_UP = np.array([0.0, 0.0, 1.0])


class Wrist(NamedTuple):
    filtered: Float[Array, " 3"]
    offset: Float[Array, " 3"]
    drift: Float[Array, " 3"]
    tare: Float[Array, " 3"]
    tare_up: Float[Array, " 3"]  # the world's z in the sensor's frame, when it was tared


def tared(key: PRNGKeyArray, rotation: Float[Array, "3 3"]) -> Wrist:
    drift, tare = jax.random.normal(key, (2, 3))
    up = rotation[2]
    weight = apply(jnp.asarray(CALIBRATION), -TOOL_MASS * GRAVITY * up)
    return Wrist(weight, jnp.zeros(3), DRIFT * drift, weight + tare * NOISE / TARE_SAMPLES**0.5, up)


def sample(
    wrist: Wrist,
    rotation: Float[Array, "3 3"],
    force: Float[Array, " 3"],
    acceleration: Float[Array, " 3"],
    rotor: Float[Array, " 3"],
    noise: Float[Array, " 3"],
) -> Wrist:
    """One cycle. `rotor` is the unit vector that turns with the spindle; `noise` is N(0, 1)."""
    load = force - TOOL_MASS * (GRAVITY * _UP + acceleration) + IMBALANCE * rotor
    offset = wrist.offset + CYCLE * wrist.drift
    raw = apply(jnp.asarray(CALIBRATION), apply(rotation.T, load)) + offset + NOISE * noise
    filtered = wrist.filtered + (1 - np.exp(-2 * np.pi * CUTOFF * CYCLE)) * (raw - wrist.filtered)
    return wrist._replace(filtered=filtered, offset=offset)


def external_force(wrist: Wrist, rotation: Float[Array, "3 3"]) -> Float[Array, " 3"]:
    """Equation 17: the tared reading in the world's frame, less the change in the tool's weight."""
    weight = BELIEVED_TOOL_MASS * GRAVITY * (_UP - apply(rotation, wrist.tare_up))
    return apply(rotation, wrist.filtered - wrist.tare) + weight
