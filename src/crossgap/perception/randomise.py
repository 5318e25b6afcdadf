"""The randomisations of a scene. Each changes a fresh copy of the nominal one, so they compose."""

from dataclasses import dataclass

import mujoco
import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from crossgap.perception import mjcf, shapes, textures
from crossgap.perception.lens import Points, Pose
from crossgap.perception.stage import Posed, Stage
from crossgap.perception.workspace import Workspace, first_hit

MODEL_FIELDS = (
    *("geom_size", "geom_rgba", "geom_matid", "geom_dataid"),
    *("mat_texid", "mat_texrepeat", "mat_specular", "mat_shininess"),
    *("light_castshadow", "light_ambient", "light_diffuse", "light_specular"),
)
DATA_FIELDS = ("geom_xpos", "geom_xquat", "light_xpos", "light_xdir")
CROWDING = 0.3  # at most this many distractors for each object's worth of the image
TWIN_RATIO = 1.5  # of each side
HUDDLED = 12  # distractors at most, of which half stand in the workspace
_CAPSULE, _CYLINDER = int(mujoco.mjtGeom.mjGEOM_CAPSULE), int(mujoco.mjtGeom.mjGEOM_CYLINDER)


@dataclass
class Look:
    """One draw of the scene. `fields` are named and shaped as in MuJoCo."""

    fields: dict[str, np.ndarray]
    camera: Pose
    anchor: Float[np.ndarray, " 3"]
    zoom: Float[np.ndarray, " 3"]  # multiplies points in the camera's frame
    size: float = 1.0


class Randomiser:
    def __init__(self, stage: Stage, workspace: Workspace, huddled: bool) -> None:
        """Distractors that are `huddled` stand around the object, where a tile shows them."""
        self._huddled = huddled
        self._stage, self._workspace, self._strength = stage, workspace, stage.scene.randomise
        model, strength = stage.model, self._strength
        self._nominal = {name: getattr(model, name) for name in MODEL_FIELDS}
        self._nominal["geom_rgba"] = shapes.colours(model)
        self._is_object = np.isin(np.arange(model.ngeom), stage.geoms)
        self._props = np.array(
            [model.geom(f"{mjcf.PROP}{index}").id for index in range(int(strength.distractors))],
            int,
        )
        self._stands = self._is_object | np.isin(np.arange(model.ngeom), self._props)
        named = [mjcf.index_of(model, "geom", name) for name in strength.coloured]
        self._coloured = np.isin(np.arange(model.ngeom), named) | (not named)
        with_material = np.flatnonzero(model.geom_matid >= 0)
        self._printed = np.zeros(model.ngeom, bool)
        self._printed[with_material] = (
            model.mat_texid[model.geom_matid[with_material], mjcf.RGB] >= 0
        )
        # MuJoCo's default grey says nothing about the real object's colour.
        self._unpainted = (self._nominal["geom_rgba"][stage.geoms, :3] == 0.5).all() and not (
            self._printed[stage.geoms].any()
        )
        self._fill = shapes.fill(model, stage.geoms, stage.sides)
        self._surfaces = _surfaces(stage, workspace) if len(self._props) else np.zeros((0, 3))
        room = stage.crop.width * stage.crop.height / (np.pi * workspace.diameter**2 / 4)
        self._most_props = min(len(self._props), max(3, round(CROWDING * room)))

    def draw(self, posed: Posed, rng: np.random.Generator) -> Look:
        """`posed` is the stage's last pose."""
        stage, strength = self._stage, self._strength
        mujoco.mj_comPos(stage.model, stage.data)
        mujoco.mj_camlight(stage.model, stage.data)
        fields = {name: value.copy() for name, value in self._nominal.items()}
        fields |= {name: getattr(stage.data, name).copy() for name in DATA_FIELDS}
        look = Look(fields, posed.camera, posed.anchor, np.ones(3))
        for on, change in (
            (strength.colours or strength.any_colour or strength.object_any_colour, self._colours),
            (strength.distractors, self._distractors),
            (strength.textures, self._textures),
            (strength.lights, self._lights),
            (strength.size, self._size),
            (strength.camera_shift or strength.camera_deg or strength.lens, self._camera),
        ):
            if on:
                change(look, rng)
        return look

    def _colours(self, look: Look, rng: np.random.Generator) -> None:
        rgb, strength = look.fields["geom_rgba"][:, :3], self._strength
        shifts, others = rng.normal(0, strength.colours, rgb.shape), _any_colours(len(rgb), rng)
        replaced = rng.random(len(rgb)) < strength.any_colour
        # The object's geoms change together, so that its own pattern stays.
        shifts[self._is_object], others[self._is_object] = (
            shifts[self._stage.geoms[0]],
            _any_colours(1, rng),
        )
        share = 1 if strength.any_colour and self._unpainted else strength.object_any_colour
        replaced[self._is_object] = rng.random() < share
        own = rgb[self._is_object]
        others[self._is_object] += own - own.mean(axis=0)
        drawn = np.where(replaced[:, None], others, rgb + shifts).clip(0, 1)
        rgb[self._coloured] = drawn[self._coloured]

    def _distractors(self, look: Look, rng: np.random.Generator) -> None:
        """Half stand in the workspace, and half on whatever else the camera sees."""
        space, count = (
            self._workspace,
            int(rng.integers(self._most_props // 4, self._most_props + 1)),
        )
        props = rng.permutation(self._props)[:count]
        near, flat, long = (rng.random(count) < share for share in (0.5, 0.25, 0.15))
        places = self._surfaces[rng.integers(len(self._surfaces), size=count)]
        beside = space.anchors[rng.integers(len(space.anchors), size=count)]
        beside += rng.normal(0, space.radius, (count, 3)) * (1, 1, 0) - (
            0,
            0,
            self._stage.half_height,
        )
        if self._huddled:
            around = look.anchor[:2] + rng.normal(0, 2.5 * space.radius, (count, 2))
            beside[:, :2] = np.where(
                rng.random((count, 1)) < HUDDLED / max(count, 1), around, beside[:, :2]
            )
        places[near] = beside[near]
        farther = np.linalg.norm(places - look.camera.position, axis=1) / space.distance
        half = np.exp(rng.uniform(-1.2, 0.3, (count, 1)) + rng.normal(0, 0.35, (count, 3)))
        half *= space.radius / 3**0.5 * np.where(near, 1, farther)[:, None]
        half[flat, 2] *= 0.03
        half[long] *= np.where(near[long, None], (2.5, 0.3, 0.3), rng.permutation((6, 0.4, 0.4)))
        kinds = self._stage.model.geom_type[props]
        round_ = (kinds == _CAPSULE) | (kinds == _CYLINDER)
        half[round_, 0] = half[round_, :2].min(axis=1)
        half[round_, 1] = half[round_, 0]
        places[:, 2] += half[:, 2] + half[:, 0] * (kinds == _CAPSULE)
        apart = np.linalg.norm(places - look.anchor, axis=1) > 0.8 * space.radius + half.max(axis=1)
        colours = _any_colours(count, rng)
        apart &= ~self._twins(kinds, half, colours)
        half[round_, 1] = half[round_, 2]  # MuJoCo's radius and half-length
        turns = rng.normal(size=(count, 4)) * np.where(
            rng.random((count, 1)) < 0.15, 1, (1, 0, 0, 1)
        )
        fields = look.fields
        fields["geom_size"][props], fields["geom_xpos"][props] = half, places
        fields["geom_xquat"][props] = turns / np.linalg.norm(turns, axis=1, keepdims=True)
        fields["geom_rgba"][props] = np.column_stack([colours, apart])

    def _twins(self, kinds: np.ndarray, half: Points, colours: Points) -> np.ndarray:
        """Those of the object's shape, size and colour, which no image could tell from it."""
        sides = self._stage.sides
        ratios = np.column_stack([np.sort(half[:, :2]) / np.sort(sides[:2]), half[:, 2] / sides[2]])
        sized = (np.abs(np.log(2 * ratios)) < np.log(TWIN_RATIO)).all(axis=1)
        shaped = np.abs(shapes.FILLS[kinds] - self._fill) < 0.1
        own = self._nominal["geom_rgba"][self._stage.geoms, :3].mean(axis=0)
        # Shading changes a colour's brightness far more than its hue.
        apart = np.log((colours + 0.15) / (own + 0.15))
        coloured = (np.ptp(apart, axis=1) < 0.7) & (np.abs(apart.mean(axis=1)) < 0.7)
        return sized & shaped & (coloured | self._unpainted)

    def _textures(self, look: Look, rng: np.random.Generator) -> None:
        """Each geom has a spare material. A pattern printed on the object stays."""
        model, fields = self._stage.model, look.fields
        share = self._strength.textures * np.where(self._stands, 0.6, 1)
        geoms = np.flatnonzero(
            (rng.random(model.ngeom) < share) & ~(self._is_object & self._printed)
        )
        spare, count = model.nmat - model.ngeom + geoms, len(geoms)
        choices = np.where(self._is_object[geoms], textures.MILD, textures.COUNT)
        fields["geom_matid"][geoms] = spare
        # A geom with a texture of its own is white beneath it.
        fields["geom_rgba"][geoms, :3] *= (
            np.where(self._printed[geoms, None], 0.5, 1) / textures.LEVEL
        )
        fields["mat_texid"][spare, mjcf.RGB] = model.ntex - textures.COUNT + rng.integers(choices)
        # An endless plane repeats its texture every two metres.
        half = np.where(model.geom_rbound[geoms] > 0, model.geom_rbound[geoms], 1)
        repeats = np.maximum(half / (6 * self._workspace.radius), 0.6)[:, None]
        spread = rng.normal(0, 0.6, (count, 1)) + rng.normal(0, 0.2, (count, 2))
        fields["mat_texrepeat"][spare] = repeats * np.exp(spread)
        fields["mat_specular"][spare] = rng.random(count) ** 2
        fields["mat_shininess"][spare] = rng.uniform(0.05, 0.8, count)

    def _lights(self, look: Look, rng: np.random.Generator) -> None:
        fields, count = look.fields, mjcf.LIGHTS
        ways = rng.normal(size=(count, 3))
        ways[:, 2] = np.abs(ways[:, 2]) + 0.6
        ways *= rng.uniform(0.7, 2.5, (count, 1)) / np.linalg.norm(ways, axis=1, keepdims=True)
        fields["light_xpos"][:] = (
            self._workspace.anchors.mean(axis=0) + ways * self._workspace.distance
        )
        tints = np.exp(rng.normal(0, 0.12 * self._strength.lights, (count + 1, 3)))
        ambient, shares = rng.uniform(0.15, 0.7), rng.dirichlet(np.ones(count))[:, None]
        fields["light_ambient"][:] = ambient * tints[-1] / count
        fields["light_diffuse"][:] = (1 - ambient) * rng.uniform(0.8, 1.6) * shares * tints[:-1]
        fields["light_specular"][:] = fields["light_diffuse"] * rng.random() ** 2
        fields["light_castshadow"][:] = rng.random(count) < (0.9, 0.5, 0)

    def _size(self, look: Look, rng: np.random.Generator) -> None:
        """About the object's foot, so that it still stands where it stood."""
        model, geoms, fields = self._stage.model, self._stage.geoms, look.fields
        index = rng.integers(len(mjcf.SIZES))
        look.size = 1 + self._strength.size * mjcf.SIZES[index]
        foot = look.anchor - (0, 0, self._stage.half_height)
        fields["geom_xpos"][geoms] = foot + (fields["geom_xpos"][geoms] - foot) * look.size
        fields["geom_size"][geoms] *= look.size
        for geom in geoms[model.geom_type[geoms] == mjcf.MESH]:
            name = model.mesh(model.geom_dataid[geom]).name
            fields["geom_dataid"][geom] = model.mesh(f"{mjcf.PROP}{name}/{index}").id

    def _camera(self, look: Look, rng: np.random.Generator) -> None:
        strength, (shift, turn, zoom) = self._strength, rng.uniform(-1, 1, (3, 3))
        look.camera = Pose(
            look.camera.position + shift * strength.camera_shift * self._workspace.distance,
            look.camera.rotation
            @ Rotation.from_rotvec(turn * strength.camera_deg, degrees=True).as_matrix(),
        )
        look.zoom[:2] += strength.lens * (zoom[0] + 0.2 * zoom[1:])


def _any_colours(count: int, rng: np.random.Generator) -> Float[np.ndarray, "count 3"]:
    """Greys and pale colours are as common as vivid ones, as they are in a workshop."""
    vivid = rng.random((count, 1)) ** 0.7
    return vivid * rng.random((count, 3)) + (1 - vivid) * rng.uniform(-0.1, 1.1, (count, 1)).clip(
        0, 1
    )


def _surfaces(stage: Stage, workspace: Workspace) -> Points:
    """What the camera sees through random pixels."""
    rng, lens = np.random.default_rng(0), stage.lens.cropped(stage.crop)
    camera = stage.posed(stage.middle).camera
    ways = lens.rays(rng.random((500, 2)) * (lens.width, lens.height)) @ camera.rotation.T
    lengths = np.array([first_hit(stage, camera.position, way, stage.body)[1] for way in ways])
    lengths = np.where(
        lengths < 0, 2 * workspace.distance, np.minimum(lengths, 5 * workspace.distance)
    )
    return camera.position + ways * lengths[:, None]
