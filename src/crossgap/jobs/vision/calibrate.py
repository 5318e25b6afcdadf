"""`crossgap vision calibrate`: a copy of a scene, with its camera fitted to known points."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tomli_w

from crossgap.errors import CrossgapError
from crossgap.logs.cells import TableSource, read_table
from crossgap.logs.settings import read_toml
from crossgap.logs.sources import blaming
from crossgap.perception.calibration import Fit, fit_camera
from crossgap.perception.labels import numbers_of
from crossgap.perception.scene_file import POSE_KEYS, quaternion_of, read_scene
from crossgap.perception.stage import Stage
from crossgap.work.results import ensure_free, whole_result

_COLUMNS = (("x_m", "x"), ("y_m", "y"), ("z_m", "z"), ("u_px", "u"), ("v_px", "v"))


@dataclass(frozen=True)
class Calibration:
    fit: Fit
    moved: float  # metres, from the scene's camera
    scene: Path | None

    def summary(self) -> str:
        place = ", ".join(f"{value:.4f}" for value in self.fit.camera.position)
        misses = np.linalg.norm(self.fit.misses, axis=1)
        lens = self.fit.lens
        return (
            f"The camera is at ({place}) m, {100 * self.moved:.1f} cm from where the scene had it, "
            f"with a focal length of {lens.fy:.1f} pixels.\nTaken as pixels of a {lens.width}×"
            f"{lens.height} photo, the {len(misses)} points fit to {self.fit.rms:.2f} rms. The "
            f"worst is row {misses.argmax() + 1}, at {misses.max():.2f}."
        ) + (f"\nWrote {self.scene}" if self.scene else "")


def calibrate(
    *,
    scene: str | Path,
    points: TableSource,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Calibration:
    """`points` has the columns x_m, y_m, z_m, u_px and v_px. Joints are mid-range."""
    out, stage = ensure_free(out, overwrite), Stage(read_scene(scene))
    path = Path(scene).expanduser().resolve()
    if out and path.is_relative_to(out.resolve()):
        raise CrossgapError(f"The result would replace the files of {scene}. Choose another --out.")
    written, table = read_toml(path, "--scene"), read_table(points)
    camera = {
        key: value for key, value in written.get("camera", {}).items() if key not in POSE_KEYS
    }
    guess = stage.posed(stage.middle).camera
    guessed = not camera.keys() & {"calibration", "intrinsics"}
    with blaming(str(points) if isinstance(points, str | os.PathLike) else "The points"):
        known = np.column_stack([numbers_of(table, *names) for names in _COLUMNS])
        fit = fit_camera(known[:, :3], known[:, 3:], stage.lens, guessed, guess)
    if out:
        lens = fit.lens
        if lens != stage.lens:
            camera.pop("fovy_deg", None)
            camera |= {
                "size": [lens.width, lens.height],
                "intrinsics": [lens.fx, lens.fy, lens.cx, lens.cy],
            }
        camera |= {
            "position": fit.camera.position.tolist(),
            "quaternion": quaternion_of(fit.camera.rotation),
        }
        if stage.mount.name:
            camera["name"] = stage.mount.name
        written["camera"] = camera
        files = {"mjcf": written, "calibration": camera, "sampler": written["move"]}
        for key, holder in files.items():
            if key in holder:  # paths start from the scene's folder, which changes
                whole = path.parent / Path(holder[key]).expanduser()
                holder[key] = Path(os.path.relpath(whole, out.resolve())).as_posix()
        with whole_result(out, overwrite) as folder:
            (folder / "scene.toml").write_text(tomli_w.dumps(written), "utf-8")
    moved = float(np.linalg.norm(fit.camera.position - guess.position))
    return Calibration(fit, moved, out and out / "scene.toml")
