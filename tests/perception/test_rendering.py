import dataclasses

import mujoco_warp
import numpy as np
import pytest
import trimesh

import crossgap
from crossgap.errors import CrossgapError
from crossgap.perception import sets
from crossgap.perception.scene import NOTHING, STRENGTHS, Randomise
from crossgap.perception.scene_file import read_scene
from crossgap.perception.stage import Stage
from crossgap.perception.studio import Shot, Studio
from crossgap.perception.workspace import survey

POSE = "position = [0.05, -0.4, 0.5]\nlook_at = [0, 0, 0]\nsize = [160, 120]\n"
LENSES = [
    "fovy_deg = 50",
    "intrinsics = [130, 140, 70, 66]\ndistortion = [-0.3, 0.1, 0.002, 0.001, 0]",
    'intrinsics = [110, 110, 86, 55]\nmodel = "fisheye"\ndistortion = [-0.03, 0.06, -0.07, 0.05]',
]
BALL = '<body name="ball" pos="0 0 0.2"><geom size="0.012" rgba="0 0 1 1"/></body>'


def studio_of(scene, **shot):
    stage = Stage(read_scene(scene))
    return Studio(stage, survey(stage), Shot(stage.lens, **shot))


def share_of(image, channel):
    """Where one channel stands out, highlights included."""
    return image[..., channel] - np.delete(image, channel, axis=2).max(axis=2).astype(int) > 45


def middle_of(weights):
    return [np.average(axis, weights=weights) for axis in np.indices(weights.shape)[::-1]]


@pytest.mark.parametrize("lens", LENSES)
@pytest.mark.parametrize("tile", [0, 48])
def test_the_label_lies_where_the_object_is_drawn(lens, tile, scene_file):
    scene = scene_file(
        BALL.replace("0.012", "0.016"),
        camera=POSE + lens,
        move='body = "ball"\nx_m = [-0.1, 0.1]\ny_m = [-0.12, -0.05]',
        predict='targets = ["x_m", "y_m"]',
        randomise="all = false\ncamera_deg = 3\ncamera_shift = 0.03\nlens = 0.1",
    )
    studio = studio_of(scene, tile=tile)
    for seed in range(5):
        frame = studio.frame(np.random.default_rng(seed))
        assert middle_of(share_of(frame.image, 2)) == pytest.approx(frame.pixel, abs=0.4)
        assert frame.anchor == pytest.approx([*frame.targets, 0.2]) and frame.visible > 0.9


def test_an_mjcf_camera_shows_what_mujoco_warp_shows(scene_file):
    camera = (
        '<camera name="eye" pos="0.05 -0.4 0.5" euler="38 3 5" resolution="160 120" '
        'sensorsize="0.004 0.003" focalpixel="130 140" principalpixel="9 -6"/>'
    )
    stage = Stage(read_scene(scene_file(camera, camera="")))
    ours = Studio(stage, survey(stage), Shot(stage.lens)).frame(
        np.random.default_rng(0), stage.posed({"yaw_deg": 0})
    )
    model, data = mujoco_warp.put_model(stage.model), mujoco_warp.put_data(stage.model, stage.data)
    context = mujoco_warp.create_render_context(
        stage.model,
        cam_res=(160, 120),
        cam_active=["eye"],
        render_rgb=True,
        render_depth=False,
        render_seg=True,
        use_shadows=True,
    )
    mujoco_warp.render(model, data, context)
    theirs = context.seg_data.numpy()[0, :, 0].reshape(120, 160) == stage.model.geom("block").id
    assert theirs.sum() > 200 and (theirs != share_of(ours.image, 0)).sum() <= 2


def test_each_randomisation_changes_the_image_and_none_lingers(scene_file):
    scene = read_scene(scene_file())
    workspace = survey(Stage(scene))

    def images(strength, seeds):
        stage = Stage(dataclasses.replace(scene, randomise=strength))
        studio = Studio(stage, workspace, Shot(stage.lens))
        return np.array(
            [
                studio.frame(np.random.default_rng(seed), stage.posed(stage.middle)).image
                for seed in seeds
            ]
        )

    plain = images(NOTHING, [0, 1])
    assert (plain[0] == plain[1]).all()
    for name in STRENGTHS:
        changed = images(
            dataclasses.replace(NOTHING, **{name: getattr(Randomise(), name) or 1}), range(5)
        )
        assert (changed != plain[0]).any(), name
    first, *_, again = images(Randomise(), [0, 1, 2, 3, 0])
    assert (first == again).all()


def test_only_the_named_geoms_change_colour(scene_file):
    scene = scene_file(
        randomise='all = false\ncolours = 0.1\ncoloured = ["block"]',
        move='body = "block"\nx_m = [0, 1e-9]',
        predict='targets = ["x_m"]',
    )
    studio = studio_of(scene)
    first, second = (studio.frame(np.random.default_rng(seed)).image for seed in range(2))
    assert 0 < (first != second).any(axis=2).mean() < 0.03


def test_a_set_is_the_same_however_it_is_split(scene_file, monkeypatch):
    stage = Stage(scene := read_scene(scene_file(randomise="")))
    order = [sets.Order("some", Shot(stage.lens, 48), 6)]
    whole = sets.rendered(scene, survey(stage), order, 3)["some"]
    monkeypatch.setattr(sets, "RAYS_IN_A_PIECE", 11_000)
    monkeypatch.setattr("crossgap.work.parallel._cores", lambda: [0])
    for ours, theirs in zip(
        sets.rendered(scene, survey(stage), order, 3)["some"], whole, strict=True
    ):
        assert (ours == theirs).all()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (dict(camera=POSE.replace("[0, 0, 0]", "[0, -2, 0.5]") + LENSES[0]), "outside the image"),
        (
            dict(camera=POSE + LENSES[0] + "\ncrop = [0, 0, 32, 32]"),
            "outside the image or the crop",
        ),
        (dict(more='<geom type="box" pos="0 0 0.2" size="1 1 0.01"/>'), "hide it"),
        (dict(camera=POSE.replace("0.5]", "9]") + LENSES[0]), "pixels across"),
        (dict(camera=POSE + LENSES[0] + "\ncrop = [100, 0, 100, 100]"), "must lie within"),
        (dict(camera=""), "has 0 cameras"),
        (dict(camera="fovy = 3"), "'fovy_deg'"),
        (dict(move='body = "blok"\nx_m = [0, 0.1]'), "It has 'block'"),
        (dict(move='body = "block"\nx_m = [0.1, 0]'), "low, high"),
        (dict(move='body = "block"\nlid_deg = [0, 9]'), "no joint or coordinate"),
        (dict(move='body = "block"\nx_m = [0, 0.1]'), "Nothing moves the target 'yaw_deg'"),
        (dict(move='body = "block"\nsampler = "absent.py:draw"'), "file that exists"),
        (dict(randomise="noise = 3"), "from 0 to 0.5"),
        (dict(more="<geom/>"), "MuJoCo cannot read"),
    ],
)
def test_a_bad_scene_is_named_before_any_rendering(changes, cause, scene_file, monkeypatch):
    monkeypatch.setattr("crossgap.perception.studio.Tracer", None)
    with pytest.raises(CrossgapError, match=cause):
        crossgap.vision.train(scene=scene_file(**changes))


def bracket():
    arms = [
        trimesh.creation.box(bounds=one)
        for one in ([[0, 0, 0], [90, 20, 30]], [[0, 20, 0], [20, 50, 30]])
    ]
    return trimesh.util.concatenate(arms)


@pytest.mark.parametrize(
    ("mesh", "file", "symmetry"),
    [
        (bracket(), "part.STL", 1),
        (trimesh.creation.box((80, 40, 20)), "part.obj", 2),
        (trimesh.creation.cylinder(40, 20, sections=3), "part.stl", 3),
        (trimesh.creation.box((50, 50, 20)), "part.stl", 4),
        (trimesh.creation.cylinder(40, 20, sections=6), "part.stl", 6),
        (trimesh.creation.cylinder(30, 60), "part.stl", 0),
    ],
)
def test_init_measures_a_part_wherever_it_lies_in_its_file(mesh, file, symmetry, tmp_path):
    middle = mesh.bounds.mean(axis=0) if symmetry == 1 else np.zeros(3)
    kind = "obj" if file.endswith("obj") else "stl_ascii"
    (tmp_path / file).write_text(
        mesh.copy().apply_translation((500, -200, 70)).export(file_type=kind)
    )
    made = crossgap.vision.init(
        mesh=tmp_path / file, units="mm", table_size="0.6x0.4", out=tmp_path / "scene"
    )
    assert made.size == pytest.approx(mesh.extents / 1000) and made.symmetry == symmetry
    assert made.reference == pytest.approx(
        (500 + middle[0], middle[1] - 200, 70 + mesh.bounds[0, 2]), abs=0.01
    )
    stage = Stage(read_scene(made.scene))
    assert survey(stage).seen > 0.9 and ("yaw_deg" in stage.scene.targets) == bool(symmetry)
    assert (stage.lift, stage.half_height) == pytest.approx((made.size[2] / 2,) * 2, abs=1e-6)
    with pytest.raises(CrossgapError, match="Check --units"):
        crossgap.vision.init(
            mesh=tmp_path / file, units="m", table_size=(0.6, 0.4), out=tmp_path / "other"
        )


def test_a_mesh_grows_and_shrinks_on_the_table(scene_file):
    corners = " ".join(map(str, trimesh.creation.box((0.1, 0.04, 0.06)).vertices.ravel()))
    mjcf = (
        scene_file()
        .with_suffix(".xml")
        .read_text()
        .replace('type="box" size="0.05 0.02 0.03"', 'type="mesh" mesh="m"')
    )
    mjcf = mjcf.replace(
        "<worldbody>", f'<asset><mesh name="m" vertex="{corners}"/></asset><worldbody>'
    )
    strength = "all = false\nsize = 0.3"
    box, mesh = (
        studio_of(scene_file(randomise=strength)),
        studio_of(scene_file(mjcf=mjcf, randomise=strength)),
    )
    for seed in range(6):
        ours, theirs = (
            share_of(one.frame(np.random.default_rng(seed)).image, 0) for one in (mesh, box)
        )
        assert theirs.sum() > 100 and (ours != theirs).sum() <= 2
