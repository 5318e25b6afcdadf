"""The rig's simulated iiwa, under the operational-space law of the paper's equation 16.

The tool moves half a millimetre in a step of the policy, so inertia, gravity and the Jacobian are
evaluated once a step. Control, friction and integration run at 500 Hz. Units are SI.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from crossgap.robots import chain, iiwa
from crossgap.robots.chain import apply
from crossgap.tasks.cutting.job import CYCLE, impedance

HOME = np.radians([0, 30, 0, -75, 0, 75, 0])  # the flange points straight down
TOOL_MASS, BELIEVED_TOOL_MASS = 1.8, 1.75  # a small geared motor with its bracket; a 3% estimate
TOOL_CENTRE, TOOL_LENGTH = 0.08, 0.15  # from the flange

# An identified model is good to a percent or two in mass, and far less so in rotor inertia.
MASS_ERRORS = np.array([0.01, -0.015, 0.02, -0.01, 0.015, -0.02, 0.01])
ROTOR_ERROR = -0.1
# What the joints' torque loops leave of the gears' friction: 0.25% of each torque limit.
COULOMB = 0.0025 * iiwa.TORQUE_LIMITS
VISCOUS = 2 * COULOMB  # per rad/s
SLIP_SPEED = 0.002  # rad/s
ENCODER_STEP = 2 * np.pi / 2**20
TURNING_STIFFNESS, ELBOW_DAMPING = 1000.0, 20.0

CHAIN = iiwa.CHAIN._replace(tip=iiwa.CHAIN.tip + np.array([0, 0, TOOL_LENGTH]))
_CENTRE = iiwa.CHAIN.tip[2] + TOOL_CENTRE
_TRUE = chain.with_payload(iiwa.BODIES, TOOL_MASS, _CENTRE)
_BELIEVED = chain.with_payload(
    iiwa.BODIES._replace(masses=iiwa.BODIES.masses * (1 + MASS_ERRORS)), BELIEVED_TOOL_MASS, _CENTRE
)
HOME_POSE = chain.forward(CHAIN, jnp.asarray(HOME))


class Joints(NamedTuple):
    angles: Float[Array, " 7"]  # from HOME, which keeps micrometres in single precision
    speeds: Float[Array, " 7"]
    counted: Float[Array, " 7"]  # the encoders' previous reading
    torques: Float[Array, " 7"]  # computed a cycle ago, and applied now


class Linearised(NamedTuple):
    angles: Float[Array, " 7"]
    place: Float[Array, " 6"]  # the tool's shift and turn from HOME
    rotation: Float[Array, "3 3"]
    jacobian: Float[Array, "6 7"]
    inverse_mass: Float[Array, "7 7"]
    bias: Float[Array, " 7"]
    believed_bias: Float[Array, " 7"]
    torque_per_acceleration: Float[Array, "7 6"]  # JᵀΛ̂
    elbow_damping: Float[Array, "7 7"]

    def tool_place(self, angles: Float[Array, " 7"]) -> Float[Array, " 6"]:
        return self.place + apply(self.jacobian, angles - self.angles)


def at_rest() -> Joints:
    still = jnp.zeros(7)
    return Joints(still, still, still, chain.bias_torques(_BELIEVED, HOME_POSE, still))


def linearise(joints: Joints) -> Linearised:
    pose = chain.forward(CHAIN, joints.angles + HOME)
    jacobian, rotation = chain.jacobian(pose), pose.rotations[-1]
    turn = jnp.cross(HOME_POSE.rotations[-1].T, rotation.T).sum(axis=0) / 2
    mass = chain.mass_matrix(_TRUE, pose) + np.diag(iiwa.ROTOR_INERTIAS)
    believed = chain.mass_matrix(_BELIEVED, pose) + np.diag((1 + ROTOR_ERROR) * iiwa.ROTOR_INERTIAS)
    drive = jacobian.T @ jnp.linalg.inv(jacobian @ jnp.linalg.inv(believed) @ jacobian.T)
    # μ̂ and ρ̂ in joint space: they then also hold up the elbow, which the tool's pose leaves free.
    believed_bias = chain.bias_torques(_BELIEVED, pose, joints.speeds) - apply(
        drive, chain.tip_drift(pose, joints.speeds)
    )
    return Linearised(
        angles=joints.angles,
        place=jnp.concatenate([pose.tip - HOME_POSE.tip, turn]),
        rotation=rotation,
        jacobian=jacobian,
        inverse_mass=jnp.linalg.inv(mass),
        bias=chain.bias_torques(_TRUE, pose, joints.speeds),
        believed_bias=believed_bias,
        torque_per_acceleration=drive,
        elbow_damping=ELBOW_DAMPING * (believed - drive @ jacobian),
    )


def cycle(
    model: Linearised,
    joints: Joints,
    setpoint: Float[Array, " 3"],
    velocity: Float[Array, " 3"],
    stiffness: Float[Array, " 3"],
    force: Float[Array, " 3"],
) -> tuple[Joints, Float[Array, " 3"], Float[Array, " 3"]]:
    """Advance by one cycle. Also returns the tracking error and tool speed, as measured."""
    counted = jnp.round(joints.angles / ENCODER_STEP) * ENCODER_STEP
    counted_speeds = (counted - joints.counted) / CYCLE
    speed = apply(model.jacobian, counted_speeds)
    error = jnp.pad(setpoint, (0, 3)) - model.tool_place(counted)
    gains = jnp.pad(stiffness, (0, 3), constant_values=TURNING_STIFFNESS)
    wanted = impedance(gains, error, jnp.pad(velocity, (0, 3)) - speed)
    torques = (
        apply(model.torque_per_acceleration, wanted)
        + model.believed_bias
        - apply(model.elbow_damping, counted_speeds)
    )

    friction = COULOMB * jnp.tanh(joints.speeds / SLIP_SPEED) + VISCOUS * joints.speeds
    net = joints.torques - model.bias - friction + apply(model.jacobian[:3].T, force)
    speeds = joints.speeds + CYCLE * apply(model.inverse_mass, net)
    limited = jnp.clip(torques, -iiwa.TORQUE_LIMITS, iiwa.TORQUE_LIMITS)
    return Joints(joints.angles + CYCLE * speeds, speeds, counted, limited), error[:3], speed[:3]
