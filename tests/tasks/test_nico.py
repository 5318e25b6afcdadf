import numpy as np
import polars as pl
import pytest

from crossgap.perception.scene_file import read_scene
from crossgap.perception.stage import Stage
from crossgap.perception.studio import Shot, Studio
from crossgap.perception.workspace import survey
from crossgap.studies.grasping.data import scene_of
from crossgap.tasks.grasping import nico, standin


def test_the_kinematics_match_ikpys(shared_data):
    rows = pl.read_csv(shared_data.parent / "reference/nico_fk.csv")
    hands = nico.hands(rows.select(list(nico.RANGES)).to_numpy())
    upright = hands.quaternion * np.sign(hands.quaternion[:, :1])
    theirs = rows.select("^(palm|tip)_.*$").to_numpy()
    assert np.hstack([hands.palm, upright, hands.tip]) == pytest.approx(theirs, abs=1e-6)
    assert hands.angle == pytest.approx(rows["axis_angle_deg"].to_numpy(), abs=1e-3)
    assert hands.valid.tolist() == rows["valid"].cast(bool).to_list()


def test_the_share_of_valid_poses_and_the_error_of_the_mean_pose():
    rng = np.random.default_rng(0)
    drawn = nico.hands(nico.any_poses(20_000, rng))
    assert (
        drawn.valid.mean() == pytest.approx(0.291, abs=0.01)
        and drawn.grasps.sum() > drawn.valid.sum()
    )
    poses = pl.DataFrame([nico.sample(rng) for _ in range(3000)])
    angles = poses.select(list(nico.RANGES)).to_numpy()
    palms = nico.hands(angles).palm
    assert poses.select("x_m", "y_m").to_numpy() == pytest.approx(palms[:, :2])
    off = np.linalg.norm(palms - nico.hands(angles.mean(axis=0)[None]).palm, axis=1)
    assert off.mean() == pytest.approx(0.0989, abs=0.003)


def test_the_eye_sees_the_middle_of_the_box_where_it_should():
    stage = Stage(read_scene(nico.SCENE))
    eye = stage.posed(standin.HEAD).camera
    assert eye.position == pytest.approx((0.1244, -0.0352, 0.7962), abs=1e-4)
    pixel = stage.lens.project(eye.sees((nico.LOW + nico.HIGH)[None] / 2))[0]
    assert pixel == pytest.approx((320.0, 157.5), abs=0.1)


def test_mitsuba_and_our_renderer_agree_on_the_cylinder_but_for_the_cameras_faults(monkeypatch):
    stage = Stage(scene_of("canonical"))
    lens = stage.lens.cropped(stage.crop).resized(160, 120)

    def middle(image):
        return np.mean(np.nonzero(image[..., 0] > 1.6 * image[..., 1] + 10), axis=1)

    def theirs():
        return middle(standin.photos(stage, lens, [np.random.default_rng(1)], False)[0][0])

    ours = middle(Studio(stage, survey(stage), Shot(lens)).frame(np.random.default_rng(1)).image)
    assert np.linalg.norm(theirs() - ours) > 2
    for name, value in dict(TURN_DEG=(0, 0, 0), SHIFT_M=(0, 0, 0), FOCAL=1, WOBBLE_DEG=0).items():
        monkeypatch.setattr(standin, name, value)
    assert np.linalg.norm(theirs() - ours) < 1
