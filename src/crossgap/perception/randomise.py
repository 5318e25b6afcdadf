"""The randomisations of a scene. Each changes a fresh copy of the nominal one, so they compose."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from crossgap.perception import mjcf, shapes, textures
from crossgap.perception.distractors import Distractors
from crossgap.perception.lens import Pose
from crossgap.perception.look import DATA_FIELDS, MODEL_FIELDS, Look, any_colours
from crossgap.perception.stage import Posed, Stage
from crossgap.perception.workspace import Workspace


class Randomiser:
    def __init__(self, stage: Stage, workspace: Workspace, huddled: bool) -> None:
        self._stage, self._workspace, self._strength = stage, workspace, stage.scene.randomise
        model, strength = stage.model, self._strength
        self._nominal = {name: getattr(model, name) for name in MODEL_FIELDS}
        self._nominal["geom_rgba"] = shapes.colours(model)
        self._is_object = np.isin(np.arange(model.ngeom), stage.geoms)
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
        self._distractors = Distractors(stage, workspace, huddled, bool(self._unpainted))
        self._stands = self._is_object | np.isin(np.arange(model.ngeom), self._distractors.geoms)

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
            (strength.distractors, self._distractors.scatter),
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
        shifts, others = rng.normal(0, strength.colours, rgb.shape), any_colours(len(rgb), rng)
        replaced = rng.random(len(rgb)) < strength.any_colour
        # The object's geoms change together, so that its own pattern stays.
        shifts[self._is_object] = shifts[self._stage.geoms[0]]
        others[self._is_object] = any_colours(1, rng)
        share = 1 if strength.any_colour and self._unpainted else strength.object_any_colour
        replaced[self._is_object] = rng.random() < share
        own = rgb[self._is_object]
        others[self._is_object] += own - own.mean(axis=0)
        drawn = np.where(replaced[:, None], others, rgb + shifts).clip(0, 1)
        rgb[self._coloured] = drawn[self._coloured]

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
