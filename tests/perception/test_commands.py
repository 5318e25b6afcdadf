"""One small training, and what users do with its model."""

import csv
import json
import shutil

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from PIL import Image

import crossgap
from crossgap.cli.main import main
from crossgap.errors import CrossgapError
from crossgap.perception.model import Description

LIGHT = "all = false\nlights = true\ncolours = 0.05\ndistractors = 4\nblur = 0.8"


@pytest.fixture(scope="module")
def trained(scene_file, tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("trained"), scene_file(randomise=LIGHT)
    out = folder / "model"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("crossgap.work.parallel._cores", lambda: [0])
        assert (
            main(f"vision train --scene {scene} --count 900 --steps 400 --out {out}".split()) == 0
        )
    crossgap.vision.render(scene=scene, count=60, empty=0.25, seed=1, out=folder / "set")
    return folder


@pytest.fixture
def photo(trained):
    labels = pl.read_csv(trained / "set/labels.csv").filter(visible="full")
    return Image.open(trained / "set/images" / labels["file"][0])


def test_it_learns_position_and_yaw_and_flags_an_absent_object(trained, tmp_path):
    given = f"--model {trained}/model --images {trained}/set"
    assert main(f"vision evaluate {given} --out {tmp_path}/out".split()) == 0
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["distance_m"]["mean"] < 0.006 < 0.05 < report["distance_m"]["always_the_mean"]
    assert report["targets"]["yaw_deg"]["mean"] < 6
    assert report["absent"]["flagged"] >= report["absent"]["images"] - 1 > 5
    assert report["visible"]["flagged"] <= 0.15 * report["visible"]["images"]
    assert (tmp_path / "out/report.html").read_text().count("<img") == 2


def test_the_file_keeps_its_contract(trained, photo):
    model = onnx.load(trained / "model/model.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, [(one.domain, one.version) for one in model.opset_import]) == (
        9,
        [("", 20)],
    )
    session = onnxruntime.InferenceSession(trained / "model/model.onnx")
    images = np.stack([photo, np.zeros_like(photo), np.full_like(photo, 255), photo])
    targets, confidence = session.run(["targets", "confidence"], {"image": images})
    assert targets.shape == (4, 3) and np.isfinite(targets).all()
    assert (confidence > 0.5).tolist() == [True, False, False, True]
    assert session.run(["targets"], {"image": images[:1]})[0] == pytest.approx(
        targets[3:], abs=1e-4
    )


def test_photos_as_cameras_save_them_give_the_same_answer(trained, photo, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    turned = Image.Exif()
    turned[274] = 6
    photo.save(folder / "a plain.png")
    photo.resize((640, 480), Image.Resampling.NEAREST).save(
        folder / "large.JPG", quality=98, subsampling=0
    )
    photo.transpose(Image.Transpose.ROTATE_90).save(
        folder / "turned.jpeg", exif=turned, quality=98, subsampling=0
    )
    photo.convert("RGBA").save(folder / "=alpha.png")
    photo.convert("L").save(folder / "y grey.png")
    Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 257).save(
        folder / "z deep.png"
    )
    Image.new("RGB", photo.size).save(folder / "black.bmp")
    (folder / "images").mkdir()  # a subfolder of this name hides none of them
    for other in ("._a plain.png", "notes.txt"):
        (folder / other).write_text("no image")
    result = crossgap.vision.predict(
        model=trained / "model/model.onnx", images=folder, out=tmp_path / "out"
    )
    header, *rows = csv.reader((tmp_path / "out/predictions.csv").read_text().splitlines())
    assert header == ["file", "x_m", "y_m", "yaw_deg", "confidence"]
    assert [row[0] for row in rows[:3]] == ["'=alpha.png", "a plain.png", "black.bmp"] and rows[2][
        1:4
    ] == [""] * 3
    plain = crossgap.vision.predict(model=trained / "model", images=np.asarray(photo)).targets[0]
    assert (np.abs(result.targets[[0, 1, 3, 4]] - plain) < (0.002, 0.002, 3)).all()
    assert (result.targets[5] == result.targets[6]).all()


def test_a_broken_or_misshapen_image_is_named(trained, photo, tmp_path, capsys):
    (folder := tmp_path / "photos").mkdir()
    photo.save(folder / "cut.jpg")
    (folder / "cut.jpg").write_bytes((folder / "cut.jpg").read_bytes()[:1000])
    photo.crop((0, 0, 160, 90)).save(folder / "wide.png")
    command = (
        f"vision predict --model {trained}/model --images {folder} --out {tmp_path}/out".split()
    )
    assert main(command) == 2
    said = capsys.readouterr().err
    assert "cut.jpg" in said and "wide.png" in said and not (tmp_path / "out").exists()
    (folder / "cut.jpg").unlink()
    assert main(command) == 2 and "160×90" in capsys.readouterr().err


def test_an_offset_is_told_apart_from_scatter_and_yaw_has_its_symmetry(trained):
    found = (
        crossgap.vision.predict(model=trained / "model", images=trained / "set")
        .table.drop_nulls()
        .head(20)
    )
    wobble = pl.Series([0.004, -0.004] * 10)
    labels = found.with_columns(
        pl.col("x_m") - 0.03, pl.col("y_m") + wobble, pl.col("yaw_deg") + 182
    )
    result = crossgap.vision.evaluate(
        model=trained / "model", images=trained / "set", labels=labels
    )
    figures = result.scores.figures()
    assert [figures["distance_m"][key] for key in ("offset", "scatter")] == pytest.approx(
        [0.03, 0.004], abs=1e-5
    )
    assert figures["targets"]["yaw_deg"]["offset"] == pytest.approx(-2, abs=1e-3)
    assert "vision calibrate" in result.summary() and result.unlabelled == 40


def test_labels_as_people_save_them(trained, tmp_path):
    shutil.copytree(trained / "set", tmp_path / "set")
    labels = pl.read_csv(trained / "set/labels.csv")

    def figures(text):
        (tmp_path / "set/labels.csv").write_text(text)
        return crossgap.vision.evaluate(
            model=trained / "model", images=tmp_path / "set/images"
        ).scores.figures()

    messy = labels.with_columns("C:\\photos\\" + pl.col("file").str.to_uppercase()).select(
        labels.columns[::-1]
    )
    saved = messy.rename(str.upper).write_csv(separator=";", decimal_comma=True)
    assert figures(f"\ufeffMy labels\n\n{saved};;;;\n") == figures(labels.write_csv())
    for spoilt, cause in [
        (labels.drop("y_m"), "no column 'y_m'"),
        (pl.concat([labels, labels.head(1)]), "two rows"),
        (labels.with_columns(pl.col("file").str.replace("0", "x")), "not among the photos"),
        (labels.with_columns(x_m=None), "lacks a value"),
        (labels.with_columns(visible=pl.lit("maybe")), "full, partly or absent"),
    ]:
        with pytest.raises(CrossgapError, match=cause):
            figures(spoilt.write_csv())


def test_the_overlay_draws_the_scenes_edges_on_a_photo(scene_file, tmp_path):
    Image.new("RGB", (320, 240), (90, 90, 90)).save(tmp_path / "photo.png")
    crossgap.vision.render(
        scene=scene_file(), count=2, photo=tmp_path / "photo.png", out=tmp_path / "out"
    )
    edges = (np.asarray(Image.open(tmp_path / "out/overlay.png")) == (0, 255, 0)).all(axis=2)
    # The table's far edge, (0, 0.3, 0), is 15.8° above the axis of a lens of 128.7 pixels.
    assert edges[:, 50].argmax() == pytest.approx(59.5 - 128.7 * np.tan(np.radians(15.8)), abs=1.5)
    assert (tmp_path / "out/sheet.png").is_file()


def test_a_search_writes_its_trials_and_the_winners_model(scene_file, tmp_path, monkeypatch):
    monkeypatch.setattr("crossgap.work.parallel._cores", lambda: [0])
    monkeypatch.setattr(
        "crossgap.perception.search._POWERS",
        dict.fromkeys(("first_filters", "second_filters", "first_units", "second_units"), (3, 3)),
    )
    scene = scene_file(predict='targets = ["x_m", "y_m"]')
    result = crossgap.vision.tune(scene=scene, trials=2, folds=2, count=200, out=tmp_path / "out")
    assert pl.read_csv(tmp_path / "out/trials.csv")["loss"].min() == pytest.approx(result.best.loss)
    distance = result.trained.scores.figures()["distance_m"]
    assert distance["mean"] < 0.5 * distance["always_the_mean"]
    assert f"epochs = {result.best.architecture.epochs}" in (tmp_path / "out/job.toml").read_text()


def test_format_1_of_the_models_metadata_still_opens():
    text = (
        '{"format": 1, "targets": ["x_m"], "periods": [0.0], "lens": {"width": 64, "height": 48, '
        '"fx": 50, "fy": 50, "cx": 31.5, "cy": 23.5, "distortion": [], "fisheye": false}, '
        '"camera": {"position": [0, 0, 1], "rotation": [[1, 0, 0], [0, -1, 0], [0, 0, -1]]}, '
        '"anchor": [0, 0, 0.1], "lift": 0.1}'
    )
    assert json.loads(Description.from_json(text).to_json()) == json.loads(text)
