"""The parts of the default network that a fixed camera and a plain object do not need."""

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from crossgap.perception import sets
from crossgap.perception.geometry import Cameras, Geometry
from crossgap.perception.layers import contrasted, sampled
from crossgap.perception.placing import trained_glance
from crossgap.perception.scene_file import read_scene
from crossgap.perception.stage import Stage
from crossgap.perception.studio import Shot
from crossgap.perception.targets import Targets, trained_implier
from crossgap.perception.workspace import survey
from crossgap.studies.grasping.data import scene_of
from crossgap.tasks.grasping import nico

ARM = """<body name="arm" pos="0 0.1 0.1"><joint name="hip" axis="0 0 1"/>
<geom type="capsule" fromto="0 0 0 0.08 0 0" size="0.01"/>
<body pos="0.08 0 0"><joint name="rod" type="slide" axis="1 0 0"/><geom size="0.015"/></body>
</body>"""


@pytest.fixture(scope="module")
def nico_stage():
    stage = Stage(scene_of("angles"))
    return stage, Geometry.of(stage, survey(stage))


def test_a_patch_is_a_ramps_values_at_its_samples_and_zero_outside():
    rows, columns = np.indices((40, 60))
    image = np.stack([columns, rows, np.ones_like(rows)], axis=2)[None].astype(np.float32)
    patch = np.asarray(sampled(image, jnp.array([[20.25, 10.5]]), jnp.array([1.0]), 4))[0]
    assert patch[0, :, 0] == pytest.approx([18.75, 19.75, 20.75, 21.75], abs=1e-4)
    assert patch[:, 0, 1] == pytest.approx([9, 10, 11, 12], abs=1e-4)
    edge = sampled(image, jnp.array([[59.5, 20.0]]), jnp.array([2.0]), 8)[0, 4, :, 2]
    assert np.asarray(edge)[[0, 1, 2, 5, 6, 7]] == pytest.approx([1, 1, 1, 0, 0, 0], abs=1e-5)


def test_geometry_takes_a_fisheyes_pixel_back_to_the_object(nico_stage):
    (stage, geometry), rng = nico_stage, np.random.default_rng(0)
    for posed in (stage.draw(rng) for _ in range(10)):
        cameras = Cameras(*(jnp.asarray(one[None]) for one in posed.camera))
        pixel = geometry.lens.project(posed.camera.sees(posed.anchor[None]))
        way = geometry.ways(cameras, jnp.asarray(pixel[None]))
        found = cameras.eye + way[0] * geometry.distances(cameras, way)
        assert np.asarray(found[0]) == pytest.approx(posed.anchor, abs=3e-4)
        assert geometry.outside(cameras, way) == 0


def test_poses_in_a_volume_take_their_distance_from_the_objects_size(scene_file):
    move = 'body = "block"\nx_m = [-0.1, 0.1]\ny_m = [-0.1, 0.1]\nz_m = [0.03, 0.2]'
    stage = Stage(read_scene(scene_file(move=move, predict='targets = ["z_m"]')))
    geometry = Geometry.of(stage, survey(stage))
    cameras = geometry.moved(jnp.zeros((1, 6)))
    way = geometry.ways(cameras, jnp.array([[[80.0, 45.0]]]))
    for read in (0.48, 0.62):
        assert geometry.distances(cameras, way, jnp.array([[read]])).item() == pytest.approx(
            read, abs=0.002
        )


def test_the_glance_learns_where_the_head_points(nico_stage):
    stage, geometry = nico_stage
    order = sets.Order("views", Shot(geometry.glance_lens), 600)
    views = sets.rendered(stage.scene, geometry.workspace, [order], 0)["views"]
    taught, tests = (
        sets.Frame(*(field[part] for field in views)) for part in (slice(540), slice(540, None))
    )
    glance = trained_glance(geometry, taught, 240, np.random.default_rng(0))
    found = geometry.moved(glance(contrasted(tests.image.astype(np.float32)))).rotation

    def degrees_off(rotations):
        return np.degrees(
            Rotation.from_matrix(tests.rotation.mT @ np.asarray(rotations)).magnitude().mean()
        )

    assert degrees_off(found) < 2 and degrees_off(geometry.workspace.camera.rotation) > 6


def test_the_grasp_that_follows_from_a_place_reaches_the_floor_of_its_error(nico_stage):
    (stage, geometry), rng = nico_stage, np.random.default_rng(1)
    targets = Targets.of(stage, space := geometry.workspace)
    angles = targets.values(jnp.asarray(space.anchors), None, trained_implier(stage, targets, rng))
    ours, theirs = nico.hands(np.asarray(angles)), nico.hands(space.targets)
    # The hand's height cannot be seen, which leaves 2.15 cm.
    assert np.linalg.norm(ours.palm - theirs.palm, axis=1).mean() == pytest.approx(
        0.0215, abs=0.002
    )
    assert ours.grasps.mean() > 0.99


def test_joints_that_show_are_read_as_phases(scene_file):
    move = "hip_deg = [20, 300]\nrod_m = [0, 0.04]"
    stage = Stage(read_scene(scene_file(ARM, move=move, predict='targets = ["rod_m", "hip_deg"]')))
    stage.posed({"hip_deg": 90, "rod_m": 0.03})
    assert stage.data.geom_xpos[stage.geoms[-1]] == pytest.approx((0, 0.21, 0.1))
    targets = Targets.of(stage, space := survey(stage))
    phases = np.angle(np.exp(1j * targets.phases(space.targets)))
    read = targets.values(jnp.asarray(space.anchors), jnp.asarray(phases), None)
    assert np.asarray(read) == pytest.approx(space.targets, abs=1e-3) and not targets.implied
