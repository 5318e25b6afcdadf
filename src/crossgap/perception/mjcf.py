"""The user's MJCF file, without its physics and with the props that randomisation needs."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from crossgap.errors import CrossgapError, nearest
from crossgap.perception import textures
from crossgap.perception.scene import Scene

PROP = "crossgap/"
SHOWN_GROUPS = np.array([1, 1, 1, 0, 0, 0], np.uint8)  # as in MuJoCo's viewer
LIGHTS = 3
SIZES = np.linspace(-1, 1, 5)  # the renderer cannot scale a mesh, so each size is a copy
RGB = int(mujoco.mjtTextureRole.mjTEXROLE_RGB)
MESH = int(mujoco.mjtGeom.mjGEOM_MESH)

_SHAPES = ("BOX", "CYLINDER", "BOX", "ELLIPSOID", "BOX", "CYLINDER", "CAPSULE", "BOX")


def load(path: Path) -> tuple[Any, Any]:
    """The file's spec and model."""
    if not path.is_file():
        raise CrossgapError(f"There is no MJCF file {path}. Mend `mjcf` in the scene.")
    try:
        spec = mujoco.MjSpec.from_file(str(path))
        return spec, spec.compile()
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise CrossgapError(f"MuJoCo cannot read {path}: {cause}") from error


def index_of(model: Any, kind: str, name: str) -> int:
    """`kind` is body, camera, joint or geom."""
    count = getattr(model, {"camera": "ncam", "joint": "njnt"}.get(kind, f"n{kind}"))
    names = [getattr(model, kind)(index).name for index in range(count)]
    if name not in names:
        own = [one for one in names if one and not one.startswith(PROP)]
        known = nearest(name, own) or "none with a name"
        raise CrossgapError(f"The MJCF file has no {kind} {name!r}. It has {known}.")
    return names.index(name)


def with_props(spec: Any, scene: Scene, meshes: set[str]) -> Any:
    """The model to render. Bodies and joints keep their indices; `meshes` come in every size."""
    strength = scene.randomise
    for part in (
        spec.keys,
        spec.sensors,
        spec.actuators,
        spec.equalities,
        spec.tendons,
        spec.pairs,
    ):
        for element in part:
            spec.delete(element)
    spec.option = mujoco.MjSpec().option
    # The renderer compiles these in, so scenes that agree on them share one program.
    spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1, 0.002, 1000
    for texture in spec.textures:
        # The renderer draws a cube texture as stripes.
        if texture.type == mujoco.mjtTexture.mjTEXTURE_CUBE and not any(texture.cubefiles):
            texture.type, texture.gridsize = mujoco.mjtTexture.mjTEXTURE_2D, (1, 1)
    spec.worldbody.add_camera(name=f"{PROP}camera")
    if strength.lights:
        for light in spec.lights:
            spec.delete(light)
        spec.visual.headlight.active = 0
        for _ in range(LIGHTS):
            spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_POINT)
    for index in range(int(strength.distractors)):
        shape = getattr(mujoco.mjtGeom, f"mjGEOM_{_SHAPES[index % len(_SHAPES)]}")
        spec.worldbody.add_geom(
            name=f"{PROP}{index}", type=shape, size=[0.01] * 3, rgba=[0] * 4, group=0
        )
    for geom in spec.geoms:
        geom.contype = geom.conaffinity = 0
    if strength.textures:
        for index, pixels in enumerate(textures.bank()):
            side, flat = len(pixels), mujoco.mjtTexture.mjTEXTURE_2D
            texture = spec.add_texture(name=f"{PROP}{index}", type=flat, width=side, height=side)
            texture.data = pixels.tobytes()
        for index in range(len(spec.geoms)):
            spec.add_material(name=f"{PROP}{index}")
    for name in sorted(meshes) if strength.size else ():
        _add_sizes(spec, spec.mesh(name), 1 + strength.size * SIZES)
    spec.compiler.discardvisual = spec.compiler.fusestatic = False
    return spec.compile()


def _add_sizes(spec: Any, mesh: Any, factors: np.ndarray) -> None:
    same = ("file", "content_type", "refpos", "refquat", "inertia", "smoothnormal")
    lists = ("uservert", "usernormal", "usertexcoord", "userface", "userfacetexcoord")
    for index, factor in enumerate(factors):
        copy = spec.add_mesh(name=f"{PROP}{mesh.name}/{index}")
        for key in (*same, *lists):
            setattr(copy, key, getattr(mesh, key))
        copy.scale = mesh.scale * factor
