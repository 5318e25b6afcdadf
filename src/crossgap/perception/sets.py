"""Many frames, rendered on every core. A frame depends on its seed and index alone."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from crossgap.perception.scene import Scene
from crossgap.perception.stage import Stage
from crossgap.perception.studio import Frame, Shot, Studio
from crossgap.perception.workspace import Workspace
from crossgap.work.cluster import scratch
from crossgap.work.parallel import resumable_map

FILE = "frames.npz"
RAYS_IN_A_PIECE = 15_000_000  # about ten seconds: long beside a piece's set-up

# Takes a piece's folder, and its frames with their indices.
Keeper = Callable[[Path, Iterator[tuple[int, Frame]]], Any]


class Order(NamedTuple):
    name: str  # sets of different names share no draw
    shot: Shot
    frames: int


def rendered(
    scene: Scene, workspace: Workspace, orders: Sequence[Order], seed: int
) -> dict[str, Frame]:
    with scratch() as temporary:
        done = render_into(Path(temporary), scene, workspace, orders, seed, _keep)
        return {
            name: stacked([load(one) for one in folders], np.concatenate)
            for name, folders in done.items()
        }


def render_into(
    root: Path, scene: Scene, workspace: Workspace, orders: Sequence[Order], seed: int, keep: Keeper
) -> dict[str, dict[Path, Any]]:
    """For each order, what `keep` returned in each of its folders."""
    pieces: dict[str, dict[Path, Callable[[Path], Any]]] = {}
    for order in orders:
        shot = order.shot
        rays = (shot.tile**2 or shot.lens.width * shot.lens.height) * shot.samples**2 + 3000
        count = min(order.frames, -(-order.frames * rays // RAYS_IN_A_PIECE))
        pieces[order.name] = {
            root / f"{order.name}_{part[0]}": partial(
                _piece, scene, workspace, order, seed, part, keep
            )
            for part in np.array_split(np.arange(order.frames), count)
        }
    every = {folder: piece for some in pieces.values() for folder, piece in some.items()}
    # Starting workers takes longer than a single piece does.
    done = resumable_map(every, "Rendering", processes=1 if len(every) == 1 else None)
    return {name: {folder: done[folder] for folder in some} for name, some in pieces.items()}


def generator(seed: int, name: str, index: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode()), index])


def stacked(frames: Sequence[Frame], join: Callable[..., np.ndarray] = np.stack) -> Frame:
    return Frame(*map(join, zip(*frames, strict=True)))


def save(folder: Path, frames: Frame) -> None:
    fields: Mapping[str, Any] = frames._asdict()
    np.savez(folder / FILE, **fields)


def load(folder: Path) -> Frame:
    with np.load(folder / FILE) as fields:
        return Frame(**fields)


def _piece(
    scene: Scene,
    workspace: Workspace,
    order: Order,
    seed: int,
    indices: Int[np.ndarray, " frames"],
    keep: Keeper,
    folder: Path,
) -> Any:
    studio = Studio(Stage(scene), workspace, order.shot)
    return keep(
        folder, ((int(one), studio.frame(generator(seed, order.name, one))) for one in indices)
    )


def _keep(folder: Path, frames: Iterator[tuple[int, Frame]]) -> None:
    save(folder, stacked([frame for _, frame in frames]))
