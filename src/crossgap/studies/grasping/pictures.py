"""The renders of the paper's Figures 2 to 4."""

import dataclasses

import numpy as np

from crossgap.perception.lens import Lens
from crossgap.perception.scene import Camera
from crossgap.perception.scene_file import looking
from crossgap.perception.stage import Stage
from crossgap.perception.studio import Shot, Studio
from crossgap.perception.workspace import survey
from crossgap.studies.grasping.data import Data, scene_of
from crossgap.studies.grasping.plan import CANONICAL, SIMULATED, STANDIN
from crossgap.tasks.grasping import nico

Pictures = list[tuple[str, np.ndarray]]  # with their titles

_EYE = (0.8, -0.25, 0.95)


def hands() -> Pictures:
    """The baseline, and poses at the right height whose hands turn further and further from it."""
    camera = Camera(None, _EYE, looking(_EYE, (0.22, -0.02, 0.64)), lens=Lens.of_view(320, 240, 40))
    scene = scene_of(CANONICAL)
    workspace = survey(Stage(dataclasses.replace(scene, camera=camera)))
    stage, rng = (
        Stage(dataclasses.replace(scene, camera=camera, at_rest=())),
        np.random.default_rng(0),
    )
    studio = Studio(stage, workspace, Shot(stage.lens, empty=1, samples=2))
    poses = nico.any_poses(3000, rng)
    drawn = nico.hands(poses)
    cost = np.abs(drawn.angle - np.array([[20], [40], [50]])) + 100 * np.abs(
        drawn.palm[:, 2] - 0.65
    )
    poses = np.vstack([nico.BASELINE, poses[cost.argmin(axis=1)]])
    return [
        (
            f"ε = {angle:.0f}°" + ", rejected" * bool(angle >= nico.MOST_ANGLE),
            studio.frame(rng, stage.posed(dict(zip(nico.RANGES, pose, strict=True)))).image,
        )
        for pose, angle in zip(poses, nico.hands(poses).angle, strict=True)
    ]


def samples(data: Data) -> Pictures:
    return [
        (name, image.copy())
        for name in (*SIMULATED, STANDIN)
        for image in data.load(name).images[:4]
    ]
