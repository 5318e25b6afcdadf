"""The cube scene at 80×60 with shadows, against MuJoCo's OpenGL in software.

    python benchmarks/render_speed.py     # needs OSMesa: apt-get install libosmesa6

Both sides move the cube and draw the nominal scene, on one core: each scales by processes.
"""

import dataclasses
import os
import time
from pathlib import Path

os.environ["MUJOCO_GL"] = "osmesa"
os.environ["LP_NUM_THREADS"] = "0"

import mujoco
import numpy as np

from crossgap.perception.scene import NOTHING
from crossgap.perception.scene_file import read_scene
from crossgap.perception.stage import Stage
from crossgap.perception.studio import Shot, Studio
from crossgap.perception.workspace import survey

SCENE = dataclasses.replace(
    read_scene(Path(__file__).parents[1] / "examples/cube/scene.toml"), randomise=NOTHING
)


def seconds_each(draw, count):
    rng = np.random.default_rng(0)
    draw(rng)
    start = time.perf_counter()
    for _ in range(count):
        draw(rng)
    return (time.perf_counter() - start) / count


def ours():
    """Seconds for an image, and for setting up."""
    start, stage = time.perf_counter(), Stage(SCENE)
    studio = Studio(stage, survey(stage), Shot(stage.lens.resized(80, 60)))
    studio.frame(np.random.default_rng(0))
    setting_up = time.perf_counter() - start
    return seconds_each(studio.frame, 2000), setting_up


def opengl(shadow_size):
    """MuJoCo's default shadow map is 4096 wide. Multisampling is off, as ours is."""
    spec = mujoco.MjSpec.from_file(str(SCENE.mjcf))
    spec.worldbody.add_camera(
        name="eye", pos=SCENE.camera.position, quat=SCENE.camera.quaternion, fovy=47.5
    )
    spec.visual.quality.shadowsize, spec.visual.quality.offsamples = shadow_size, 0
    spec.visual.global_.offwidth, spec.visual.global_.offheight = 80, 60
    model = spec.compile()
    data = mujoco.MjData(model)
    with mujoco.Renderer(model, 60, 80) as renderer:

        def draw(rng):
            model.body("cube").pos[:2] = [
                rng.uniform(*SCENE.ranges[axis]) for axis in ("x_m", "y_m")
            ]
            mujoco.mj_forward(model, data)
            renderer.update_scene(data, "eye")
            return renderer.render()

        return seconds_each(draw, 60)


def rows():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    each, setting_up = ours()
    print(f"crossgap: {1 / each:.0f} images/s, after {setting_up:.1f} s of setting up")
    for name, size in (("render", 4096), ("render_coarse_shadows", 1024)):
        theirs = opengl(size)
        print(f"OpenGL, shadow map of {size}: {1 / theirs:.1f} images/s; {theirs / each:.1f}x")
        yield dict(name=name, ours_s=each, peer="OSMesa", peer_s=theirs, compile_s=setting_up)


if __name__ == "__main__":
    list(rows())
