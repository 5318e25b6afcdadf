"""The cutting job that the simulator and the rig share: channels, set point, cut and reward.

Axes are x across the cut, y along the feed and z up. Lengths are in mm, and the tool's position is
the blade's lowest point. The planned path runs along z = 0, where the surface is believed to be.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from crossgap.channels import Spec
from crossgap.tasks.cutting import stock
from crossgap.tasks.cutting.forces import Material, Saw, tooth_forces

CYCLE = 0.002  # s: the impedance controller runs at 500 Hz
CYCLES = 10  # per step of the policy
PERIOD = CYCLE * CYCLES
NOMINAL_FEED = 12.5  # mm/s, or 0.75 m/min
START, END = -14.0, 60.0  # the workpiece begins at y = 0
DEPTHS = (-1.0, 3.0)
RATED_LOAD = 15.0  # N
WIDEST_ARC = 0.8  # rad; a plunge to the greatest depth stays within it

_READINGS = {
    **{f"error_{axis}": "mm" for axis in "xyz"},
    **{f"speed_{axis}": "mm/s" for axis in "xyz"},
    **{f"force_{axis}": "N" for axis in "xyz"},
    "depth": "mm",
    "along": "mm",
}
_ACTIONS = {
    "feed": "of nominal",
    "depth_step": "mm",
    **{f"stiffness_{axis}": "1/s²" for axis in "xyz"},
}
SPEC = Spec(
    obs=tuple(_READINGS),
    act=tuple(_ACTIONS),
    dt=PERIOD,
    low=(-0.5, -0.1, 200.0, 200.0, 200.0),
    high=(1.0, 0.1, 2000.0, 2000.0, 2000.0),
    units=_READINGS | _ACTIONS,
)


class Command(NamedTuple):
    velocity: Float[Array, " 3"]  # of the set point
    stiffness: Float[Array, " 3"]  # per unit mass


class Workpiece(NamedTuple):
    heights: Float[Array, " nodes"]
    material: Material
    spindle: Float[Array, ""]  # rad


class Work(NamedTuple):
    """Of one step of the policy."""

    deviation: Float[Array, ""]  # the mean, from the set point
    load: Float[Array, ""]
    volume: Float[Array, ""]


def new_workpiece(key: PRNGKeyArray, material: Material) -> tuple[Workpiece, Float[Array, " 3"]]:
    """A plate that is clamped a little off its planned height, slope and place; and the start."""
    height, tilt, place, spindle = jax.random.uniform(key, (4,), minval=-1) * jnp.array(
        [0.4, 0.3, 2.0, jnp.pi]
    )
    heights = height + tilt * (stock.NODES / stock.NODES[-1] - 0.5)
    return Workpiece(heights, material, spindle), jnp.array([0, START + place, 0])


def command(action: Float[Array, " 5"], setpoint: Float[Array, " 3"]) -> Command:
    """The set point reaches its new depth over one step of the policy."""
    depth = -setpoint[2]
    sinking = jnp.clip(depth + action[1], *DEPTHS) - depth
    return Command(jnp.array([0, NOMINAL_FEED * (1 + action[0]), -sinking / PERIOD]), action[2:])


def impedance(
    stiffness: Float[Array, " axes"],
    error: Float[Array, " axes"],
    error_rate: Float[Array, " axes"],
) -> Float[Array, " axes"]:
    """The acceleration of a critically damped spring."""
    return stiffness * error + 2 * jnp.sqrt(stiffness) * error_rate


def cut(
    saw: Saw,
    piece: Workpiece,
    position: Float[Array, " 3"],
    velocity: Float[Array, " 3"],
    skew: Float[Array, ""],
) -> tuple[Workpiece, Float[Array, " 3"]]:
    """One controller cycle of cutting, and the force on the tool.

    A blade that is `skew` radians off the feed direction is also pushed sideways.
    """
    heights, entry, exit_ = stock.engage(piece.heights, saw.radius, position[1:], velocity[1:])
    inward = jnp.array([velocity[1], -velocity[2]])
    along, into = tooth_forces(
        saw, piece.material, entry, exit_, inward, piece.spindle, CYCLE, WIDEST_ARC
    )
    spindle = (piece.spindle + saw.spin * CYCLE) % (2 * jnp.pi)
    return Workpiece(heights, piece.material, spindle), jnp.array([skew * along, along, -into])


def reading(
    error: Float[Array, " 3"],
    speed: Float[Array, " 3"],
    force: Float[Array, " 3"],
    setpoint: Float[Array, " 3"],
) -> Float[Array, " 11"]:
    return jnp.concatenate([error, speed, force, jnp.array([-setpoint[2], setpoint[1]])])


def work_done(
    saw: Saw,
    before: Workpiece,
    after: Workpiece,
    errors: Float[Array, "cycles 3"],
    forces: Float[Array, "cycles 3"],
) -> Work:
    volume = (before.heights - after.heights).sum() * stock.SPACING * saw.width
    return Work(
        jnp.linalg.norm(errors, axis=1).mean(), jnp.linalg.norm(forces, axis=1).mean(), volume
    )


def reward(work: Work) -> Float[Array, ""]:
    """0.2 per mm³ removed, less 1 per second, 1 per mm·s of deviation, and a cost of load."""
    overload = jnp.maximum(work.load - RATED_LOAD, 0) / 10
    return 0.2 * work.volume - PERIOD * (1 + work.deviation + 0.02 * work.load + overload**2)


def finished(setpoint: Float[Array, " 3"]) -> Bool[Array, ""]:
    return setpoint[1] >= END
