import json

import cv2
import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation

import crossgap
from crossgap.errors import CrossgapError
from crossgap.perception.lens import Box, Lens, Pose
from crossgap.perception.lens_file import read_lens
from crossgap.perception.scene_file import read_scene
from crossgap.perception.stage import Stage

PINHOLE = Lens(640, 480, 520, 515, 325, 236, (-0.28, 0.09, 0.001, -0.002, 0.01))
FISHEYE = Lens(
    640, 480, 214.63, 214.01, 324.14, 203.76, (-0.03354, 0.06361, -0.07523, 0.05199), True
)


def test_a_fisheye_agrees_with_opencv():
    points = np.random.default_rng(0).uniform((-1, -1, 0.2), 1, (50, 3))
    theirs, _ = cv2.fisheye.projectPoints(
        points[None], np.zeros(3), np.zeros(3), FISHEYE.matrix, np.array(FISHEYE.distortion)
    )
    assert FISHEYE.project(points) == pytest.approx(theirs[0], abs=1e-6)


@pytest.mark.parametrize("lens", [PINHOLE, FISHEYE, Lens.of_view(640, 480, 60)])
def test_rays_undo_the_projection_out_to_the_corners_and_after_a_crop(lens):
    pixels = np.vstack(
        [np.random.default_rng(0).uniform(0, (639, 479), (200, 2)), [[0, 0], [639, 479]]]
    )
    assert lens.project(lens.rays(pixels)) == pytest.approx(pixels, abs=0.01)
    # Pixel (0, 0) of a crop that is shrunk fourfold is the middle of the crop's first 4×4 pixels.
    small = lens.cropped(Box(160, 120, 320, 240)).resized(80, 60)
    assert lens.project(small.rays(np.zeros((1, 2)))) == pytest.approx(
        np.array([[161.5, 121.5]]), abs=0.01
    )


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_a_file_that_opencv_wrote(suffix, tmp_path):
    storage = cv2.FileStorage(str(path := tmp_path / f"camera.{suffix}"), cv2.FILE_STORAGE_WRITE)
    for key, value in dict(
        image_width=640,
        image_height=480,
        camera_matrix=PINHOLE.matrix,
        distortion_coefficients=np.array([PINHOLE.distortion]),
    ).items():
        storage.write(key, value)
    storage.release()
    assert read_lens(path, (), None) == PINHOLE
    assert read_lens(path, (1280, 960), None) == PINHOLE.resized(1280, 960)
    with pytest.raises(CrossgapError, match="another shape"):
        read_lens(path, (1280, 720), None)


def test_the_files_and_messages_of_ros(tmp_path):
    matrix, distortion = FISHEYE.matrix.ravel().tolist(), list(FISHEYE.distortion)
    texts = [
        f"image_width: 640\nimage_height: 480\ncamera_matrix:\n  rows: 3\n  data: {matrix}\n"
        f"distortion_model: equidistant\ndistortion_coefficients:\n  data: {distortion}\n",
        "height: 480\nwidth: 640\ndistortion_model: equidistant\n"
        f"d: {distortion}\nk: {matrix}\n---\n",
    ]
    for text in texts:
        (tmp_path / "camera.yaml").write_text(text)
        assert read_lens(tmp_path / "camera.yaml", (), None) == FISHEYE
    (tmp_path / "camera.yaml").write_text(texts[1].replace("distortion_model", "note"))
    with pytest.raises(CrossgapError, match="a pinhole's or a fisheye's"):
        read_lens(tmp_path / "camera.yaml", (), None)
    assert read_lens(tmp_path / "camera.yaml", (), True) == FISHEYE


def seen_by(camera, lens, count, height=0.0):
    points = np.random.default_rng(1).uniform(-0.15, 0.15, (count, 3)) * (1, 1, height)
    columns = np.hstack([points, lens.project(camera.sees(points))])
    return pl.DataFrame(columns, ["x_m", "y_m", "z_m", "u_px", "v_px"])


@pytest.fixture
def true_camera(scene_file):
    stage = Stage(read_scene(scene_file()))
    position, rotation = stage.posed({}).camera
    return Pose(
        position + np.array([0.04, -0.03, 0.05]),
        rotation @ Rotation.from_rotvec([0.05, -0.04, 0.1]).as_matrix(),
    )


@pytest.mark.parametrize(("count", "height", "view"), [(4, 0, 50), (4, 0.5, 50), (12, 0, 56)])
def test_calibration_recovers_a_moved_camera(
    count, height, view, true_camera, scene_file, tmp_path
):
    lens = Lens.of_view(160, 120, view)
    points = seen_by(true_camera, lens, count, height)
    (tmp_path / "points.csv").write_text(
        "Points\n\n" + points.rename(str.upper).write_csv(separator=";")
    )
    result = crossgap.vision.calibrate(
        scene=scene_file(), points=tmp_path / "points.csv", out=tmp_path / "out"
    )
    stage = Stage(read_scene(result.scene))
    found = stage.posed({}).camera
    assert found.position == pytest.approx(true_camera.position, abs=0.003)
    assert found.rotation == pytest.approx(true_camera.rotation, abs=0.003)
    assert stage.lens.fy == pytest.approx(lens.fy, rel=0.01)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda points: points.head(3), "4 to"),
        (lambda points: points.drop("z_m"), "no column 'z_m'"),
        (lambda points: points.with_columns(y_m=pl.col("x_m")), "one line"),
        (lambda points: points.with_columns(pl.col("u_px") * 4), "outside"),
        (lambda points: points.with_columns(pl.col("x_m", "y_m") * 1000), "in metres"),
        (lambda points: points.rename({"x_m": "y_m", "y_m": "x_m"}), "swapped"),
        (lambda points: points.with_columns(points["u_px"].clone().scatter(4, 5.0)), "row 5"),
    ],
)
def test_calibration_names_what_is_wrong_with_the_points(spoil, cause, true_camera, scene_file):
    points = spoil(seen_by(true_camera, Lens.of_view(160, 120, 50), 10))
    with pytest.raises(CrossgapError, match=cause):
        crossgap.vision.calibrate(scene=scene_file(), points=points)


def test_calibration_finds_the_cube_photos_fitted_camera(shared_data, scene_file):
    known = json.loads((shared_data / "cube_photos/camera.json").read_text())
    pixels = pl.DataFrame(
        [[file, *at] for file, at in known["cube_centres_px"].items()],
        ["file", "u", "v"],
        orient="row",
    )
    points = (
        pl.read_csv(shared_data / "cube_photos/labels.csv")
        .join(pixels, "file")
        .with_columns(z=0.93)
    )
    stated = (
        "size = [640, 480]\nfovy_deg = 45\nposition = [-1.75, 0, 1.62]\nlook_at = [0, 0, 0.295]"
    )
    fit = crossgap.vision.calibrate(scene=scene_file(camera=stated), points=points).fit
    assert fit.camera.position == pytest.approx(known["fitted"]["position_m"], abs=0.002)
    assert (fit.lens.fy, fit.rms) == pytest.approx((545.4, 2.93), rel=0.005)
