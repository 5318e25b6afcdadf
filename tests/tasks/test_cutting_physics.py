import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from crossgap.tasks.cutting import arm, job, stock, wrist
from crossgap.tasks.cutting.forces import Saw, tooth_forces
from crossgap.tasks.cutting.materials import MATERIALS

ALUMINIUM = MATERIALS["aluminium"]
# Closed-form means of the linear edge-force model: depth mm, feed m/min, teeth, Fx and Fy in N.
UP_MILLING = [
    (1, 0.75, 50, -36.9637, -25.2778),
    (0.5, 0.75, 50, -24.9824, -18.9350),
    (2, 0.75, 50, -55.3903, -32.4716),
    (1, 1.5, 50, -38.8337, -25.3295),
    (1, 0.75, 100, -72.0573, -50.5038),
]


def drive(path, speed, saw=None, material=ALUMINIUM, heights=None):
    """Move a rigid saw through (y, z) points, a cycle apart."""
    saw = saw or Saw()

    def cycle(piece, point):
        return job.cut(saw, piece, jnp.array([0, *point]), jnp.array([0, speed, 0]), 0.0)

    heights = jnp.zeros(len(stock.NODES)) if heights is None else heights
    return jax.lax.scan(cycle, job.Workpiece(heights, material, jnp.array(0.3)), jnp.asarray(path))


def straight(depth, speed, end=40):
    along = np.arange(-15, end, speed * job.CYCLE)
    return np.stack([along, np.full_like(along, -depth)], axis=1)


@pytest.mark.parametrize(
    ("depth", "feed", "teeth", "fx", "fy", "material"),
    [(*case, "aluminium") for case in UP_MILLING]
    + [(1, 0.75, 50, -10.970, -8.852, "mica"), (1, 0.75, 50, -0.201, -0.144, "foam")],
)
def test_mean_force_of_a_pass_through_the_stock(depth, feed, teeth, fx, fy, material):
    speed = feed * 1000 / 60
    _, forces = drive(straight(depth, speed), speed, Saw(teeth), MATERIALS[material])
    np.testing.assert_allclose(forces[-600:].mean(axis=0), [0, fx, -fy], rtol=0.01)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [(math.radians(163.740), [28.3456, 34.7814]), (0, [-227.5011, 292.3368])],
    ids=["down milling", "full slot"],
)
def test_mean_force_on_other_arcs(entry, expected):
    def force(spindle):
        return tooth_forces(
            Saw(), ALUMINIUM, entry, math.pi, jnp.array([12.5, 0]), spindle, job.CYCLE
        )

    mean = jax.vmap(force)(jnp.linspace(0, Saw().pitch, 200, endpoint=False)).mean(axis=0)
    np.testing.assert_allclose(mean, expected, rtol=0.01)


def test_force_ripples_as_single_teeth_enter_and_leave():
    def force(spindle):
        return tooth_forces(
            Saw(), ALUMINIUM, 0, math.acos(0.96), jnp.array([12.5, 0]), spindle, 1e-6
        )

    sizes = jnp.linalg.norm(jax.vmap(force)(jnp.linspace(0, Saw().pitch, 2000)), axis=1)
    np.testing.assert_allclose([sizes.min(), sizes.max()], [39.3, 59.6], rtol=0.01)


def test_material_is_gone_after_a_pass():
    piece, _ = drive(straight(1.0, 12.5, end=80), 12.5)
    np.testing.assert_allclose(piece.heights, -1.0, atol=1e-4)
    again, forces = drive(straight(0.99, 12.5), 12.5, heights=piece.heights)
    np.testing.assert_array_equal(again.heights, piece.heights)
    np.testing.assert_array_equal(forces, 0)


def test_edge_force_remains_at_zero_feed():
    path = straight(1.0, 12.5)
    piece, _ = drive(path, 12.5)
    _, forces = drive(np.tile(path[-1], (300, 1)), 0.0, heights=piece.heights)
    np.testing.assert_allclose(forces.mean(axis=0), [0, -35.094, 25.226], rtol=0.02)


def test_equation_17_removes_the_weight_of_a_tilted_tool():
    level = jnp.asarray(arm.HOME_POSE.rotations[-1])
    cos, sin = math.cos(0.8), math.sin(0.8)
    tilted = jnp.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) @ level
    weight, push = jnp.array([0, 0, -arm.BELIEVED_TOOL_MASS * 9.81]), jnp.array([1.0, -2.0, 3.0])
    zero = jnp.zeros(3)
    sensor = wrist.Wrist(tilted.T @ (weight + push), zero, zero, level.T @ weight, level[2])
    np.testing.assert_allclose(wrist.external_force(sensor, tilted), push, atol=1e-5)


def test_arm_yields_to_a_push_as_equation_16_predicts():
    push, stiffness, zero = jnp.array([0.0, 0.0, 40.0]), jnp.full(3, 1000.0), jnp.zeros(3)
    model = arm.linearise(arm.at_rest())

    def cycle(joints, _):
        joints, error, _ = arm.cycle(model, joints, zero, zero, stiffness, push)
        return joints, error

    _, errors = jax.lax.scan(cycle, arm.at_rest(), length=1500)
    mobility = (model.jacobian @ model.inverse_mass @ model.jacobian.T)[:3, :3]
    np.testing.assert_allclose(-errors[-1, 2], (mobility @ push)[2] / 1000, rtol=0.15)
