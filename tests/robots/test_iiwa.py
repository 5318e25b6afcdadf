import jax
import jax.numpy as jnp
import numpy as np
import pytest

from crossgap.robots import chain, iiwa

# MuJoCo's values for the Menagerie model: angles, flange position and z axis, gravity, inertias.
POSES = [
    ([0, 45, 0, -90, 0, 0, 0], [0.668923, 0, 0.285047], [0.707107, 0, -0.707107],
     [0, -56.966926, -0.601968, 17.125923, -0.504854, -0.848222, 0],
     [2.645883, 3.106303, 0.892528, 0.874088, 0.010634, 0.017942, 0.001]),
    ([0, 30, 0, -75, 0, 75, 0], [0.596370, 0, 0.494203], [0, 0, -1],
     [0, -50.398328, -0.425656, 22.233326, -0.689644, 0, 0],
     [2.276114, 3.454927, 0.781525, 0.801583, 0.023269, 0.017942, 0.001]),
    ([20, -35, 50, -80, 65, 40, -110], [-0.198888, 0.381286, 0.897278],
     [-0.2125, 0.974606, -0.070617],
     [0, 21.839274, -10.525925, 18.267570, -0.134261, -1.043999, 0],
     [0.930862, 2.864592, 0.852488, 0.849100, 0.016229, 0.017942, 0.001]),
]  # fmt: skip


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64():
        yield


def pose_at(angles):
    return chain.forward(iiwa.CHAIN, angles)


@pytest.mark.parametrize(("degrees", "position", "axis", "gravity", "inertias"), POSES)
def test_worked_values(degrees, position, axis, gravity, inertias):
    pose = pose_at(np.radians(degrees))
    np.testing.assert_allclose(pose.tip, position, atol=1e-6)
    np.testing.assert_allclose(pose.axes[-1], axis, atol=1e-6)
    np.testing.assert_allclose(
        chain.bias_torques(iiwa.BODIES, pose, jnp.zeros(7)), gravity, atol=1e-6
    )
    np.testing.assert_allclose(np.diag(chain.mass_matrix(iiwa.BODIES, pose)), inertias, atol=1e-6)


def test_moving_terms_follow_from_the_lagrangian():
    angles, speeds = jnp.asarray(np.random.default_rng(0).normal(size=(2, 7)))
    bodies = chain.with_payload(iiwa.BODIES, 2.0, 0.1)

    def momentum(q):
        return chain.mass_matrix(bodies, pose_at(q)) @ speeds

    @jax.jit
    def by_differentiation(q):
        coriolis = jax.jvp(momentum, [q], [speeds])[1] - jax.grad(
            lambda q: speeds @ momentum(q) / 2
        )(q)
        drift = jax.jvp(lambda q: chain.jacobian(pose_at(q)) @ speeds, [q], [speeds])[1]
        return coriolis, drift, jax.jacfwd(lambda q: pose_at(q).tip)(q)

    coriolis, drift, linear = by_differentiation(angles)
    pose = pose_at(angles)
    moving = chain.bias_torques(bodies, pose, speeds) - chain.bias_torques(bodies, pose, 0 * speeds)
    np.testing.assert_allclose(moving, coriolis, atol=1e-9)
    np.testing.assert_allclose(chain.tip_drift(pose, speeds), drift, atol=1e-9)
    np.testing.assert_allclose(chain.jacobian(pose)[:3], linear, atol=1e-9)
