"""`crossgap vision init`: a scene from a part's mesh."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crossgap.errors import CrossgapError
from crossgap.perception import part as parts
from crossgap.work.results import ensure_free, whole_result

LEAST_SHARE = 0.01  # of the table's length


@dataclass(frozen=True)
class NewScene:
    scene: Path
    size: tuple[float, ...]  # metres
    reference: tuple[float, ...]  # in the mesh's frame and units
    units: str
    symmetry: int  # 0 for a round part

    def summary(self) -> str:
        size = " × ".join(f"{1000 * side:.4g}" for side in self.size)
        digits = 4 - math.floor(math.log10(max(self.size) / parts.METRES[self.units]))
        point = ", ".join(f"{round(value, digits) + 0:.10g}" for value in self.reference)
        if self.symmetry == parts.ROUND:
            turns = "It is round, so no yaw is predicted."
        else:
            turns = f"Its yaw is 0 as in the file, and repeats every {360 / self.symmetry:.4g}°."
        return (
            f"The part measures {size} mm, and stands with its z up. {turns}\n"
            f"Its reference point is the middle of its base, at ({point}) {self.units} in the "
            "mesh. Positions are that point's, from the middle of the table.\n"
            f"Wrote {self.scene}. Its camera is a guess: run `crossgap vision calibrate` next."
        )


def init(
    *,
    mesh: str | Path,
    units: str,
    table_size: Sequence[float],
    symmetry: int | None = None,
    out: str | Path = "out/scene",
    overwrite: bool = False,
) -> NewScene:
    """`table_size` is in metres, along x and y. Without `symmetry`, the mesh's is measured."""
    ensure_free(out, overwrite)
    if (units := units.lower()) not in parts.METRES:
        raise CrossgapError(f"--units is {units!r}. Choose from: {', '.join(parts.METRES)}.")
    part, table = parts.read_part(Path(mesh).expanduser(), units), tuple(table_size)
    if part.size.max() > max(table) or np.linalg.norm(part.size) < LEAST_SHARE * max(table):
        raise CrossgapError(
            f"In {units}, the part is {part.size.max():.3g} m long, which does not suit a table of "
            f"{table[0]:g} × {table[1]:g} m. Check --units, and that --table-size is in metres."
        )
    symmetry = symmetry or parts.symmetry_of(part)
    if symmetry != 1:
        part = parts.about_its_axis(part, units)
    with whole_result(Path(out), overwrite) as folder:
        part.mesh.export(folder / "part.obj", include_normals=False, header=None)
        (folder / "scene.xml").write_text(parts.mjcf_text(table), "utf-8")
        (folder / "scene.toml").write_text(parts.scene_text(part, table, symmetry), "utf-8")
    size, reference = tuple(part.size.tolist()), tuple(part.reference.tolist())
    return NewScene(Path(out, "scene.toml"), size, reference, units, symmetry)
