"""Kinematics and rigid-body dynamics of a serial arm whose joints turn about their own z."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

GRAVITY = 9.81  # m/s², along −z of the base


class Chain(NamedTuple):
    """Link pose = parent pose · translate(offset) · orientation · rotate(angle about z)."""

    offsets: Float[np.ndarray, "joints 3"]
    orientations: Float[np.ndarray, "joints 3 3"]
    tip: Float[np.ndarray, " 3"]  # in the last link


class Bodies(NamedTuple):
    """Each link's inertia is about its centre of mass, along its own axes."""

    masses: Float[np.ndarray, " joints"]
    centres: Float[np.ndarray, "joints 3"]
    inertias: Float[np.ndarray, "joints 3"]


class Pose(NamedTuple):
    origins: Float[Array, "joints 3"]
    rotations: Float[Array, "joints 3 3"]
    tip: Float[Array, " 3"]

    @property
    def axes(self) -> Float[Array, "joints 3"]:
        return self.rotations[:, :, 2]


def apply(matrix: Float[Array, "... m n"], vector: Float[Array, "... n"]) -> Float[Array, "... m"]:
    """A matrix-vector product that XLA fuses; batches of tiny `@` are several times slower."""
    return sum(
        (matrix[..., k] * vector[..., None, k] for k in range(vector.shape[-1])), jnp.zeros(())
    )


def forward(chain: Chain, angles: Float[Array, " joints"]) -> Pose:
    origin, rotation = jnp.zeros(3), jnp.eye(3)
    origins, rotations = [], []
    cosines, sines = jnp.cos(angles), jnp.sin(angles)
    for joint, (offset, orientation) in enumerate(
        zip(chain.offsets, chain.orientations, strict=True)
    ):
        origin = origin + apply(rotation, offset)
        x, y, z = (apply(rotation, column) for column in orientation.T)
        cos, sin = cosines[joint], sines[joint]
        rotation = jnp.stack([cos * x + sin * y, cos * y - sin * x, z], axis=1)
        origins.append(origin)
        rotations.append(rotation)
    return Pose(
        jnp.stack(origins), jnp.stack(rotations), origin + apply(rotation, jnp.asarray(chain.tip))
    )


def jacobian(pose: Pose) -> Float[Array, "6 joints"]:
    """From joint speeds to the tip's linear, then angular, velocity."""
    return jnp.concatenate([jnp.cross(pose.axes, pose.tip - pose.origins), pose.axes], axis=1).T


def mass_matrix(bodies: Bodies, pose: Pose) -> Float[Array, "joints joints"]:
    _, linear, angular = _link_jacobians(bodies, pose)
    rows = jnp.concatenate(
        [
            np.sqrt(bodies.masses)[:, None, None] * linear,
            np.sqrt(bodies.inertias)[:, None] * angular,
        ]
    )
    return jnp.einsum("lik,ljk->ij", rows, rows)


def bias_torques(
    bodies: Bodies, pose: Pose, speeds: Float[Array, " joints"]
) -> Float[Array, " joints"]:
    """The torques that keep the joints from accelerating: gravity, Coriolis and centrifugal."""
    levers, linear, angular = _link_jacobians(bodies, pose)
    spin, spin_rate, origin_acceleration = _drift(pose, speeds)
    acceleration = origin_acceleration + _carried(levers, spin, spin_rate)
    force = bodies.masses[:, None] * (acceleration + jnp.array([0, 0, GRAVITY]))
    to_link = pose.rotations.mT
    spin, spin_rate = apply(to_link, spin), apply(to_link, spin_rate)
    moment = bodies.inertias * spin_rate + jnp.cross(spin, bodies.inertias * spin)
    return (apply(linear, force) + apply(angular, moment)).sum(axis=0)


def tip_drift(pose: Pose, speeds: Float[Array, " joints"]) -> Float[Array, " 6"]:
    """J̇q̇: the tip's acceleration while the joints keep their speeds."""
    spin, spin_rate, acceleration = (value[-1] for value in _drift(pose, speeds))
    return jnp.concatenate(
        [acceleration + _carried(pose.tip - pose.origins[-1], spin, spin_rate), spin_rate]
    )


def with_payload(bodies: Bodies, mass: float, height: float) -> Bodies:
    """Add a point mass on the last link's z axis, where that link's own centre lies too."""
    masses, centres, inertias = (values.copy() for values in bodies)
    total = masses[-1] + mass
    inertias[-1, :2] += masses[-1] * mass / total * (height - centres[-1, 2]) ** 2
    centres[-1, 2] = (masses[-1] * centres[-1, 2] + mass * height) / total
    masses[-1] = total
    return Bodies(masses, centres, inertias)


def _link_jacobians(
    bodies: Bodies, pose: Pose
) -> tuple[Float[Array, "links 3"], Float[Array, "links joints 3"], Float[Array, "links joints 3"]]:
    """Each centre's lever from its joint, its velocity in the base, and the link's own spin."""
    levers = apply(pose.rotations, jnp.asarray(bodies.centres))
    moves = jnp.tri(len(levers))[:, :, None]
    linear = moves * jnp.cross(pose.axes, (pose.origins + levers)[:, None] - pose.origins)
    return levers, linear, moves * apply(pose.rotations.mT[:, None], pose.axes)


def _drift(
    pose: Pose, speeds: Float[Array, " joints"]
) -> tuple[Float[Array, "links 3"], Float[Array, "links 3"], Float[Array, "links 3"]]:
    """Each link's spin, its rate, and its origin's acceleration, at constant joint speeds."""
    upto = jnp.tri(len(speeds))

    def accumulated(terms: Float[Array, "links 3"]) -> Float[Array, "links 3"]:
        return apply(upto, terms.T).T

    own_spin = pose.axes * speeds[:, None]
    spin = accumulated(own_spin)
    spin_rate = accumulated(jnp.cross(spin, own_spin))
    steps = _carried(jnp.diff(pose.origins, axis=0), spin[:-1], spin_rate[:-1])
    return spin, spin_rate, accumulated(jnp.concatenate([jnp.zeros((1, 3)), steps]))


def _carried(
    lever: Float[Array, "... 3"], spin: Float[Array, "... 3"], spin_rate: Float[Array, "... 3"]
) -> Float[Array, "... 3"]:
    return jnp.cross(spin_rate, lever) + jnp.cross(spin, jnp.cross(spin, lever))
