"""What is known without learning: which ray a pixel is, and where along it the object can be."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from crossgap.perception.lens import Box, Lens
from crossgap.perception.networks import CELL
from crossgap.perception.stage import Stage
from crossgap.perception.workspace import Workspace

Vectors = Float[Array, "batch points 3"]

PATCH_DIAMETERS = 1.35
MOST_DIAMETER = 44  # pixels of the working image; the finder sees 62 at once
GLANCE_WIDTH = 80
STEADY_DEG, STEADY_SHIFT = 2.0, 0.03  # a camera that strays further is placed from the image
_RAY_STEP, _RAY_MARGIN = 4, 24  # of the table of rays, in working pixels


class Cameras(NamedTuple):
    eye: Float[Array, "batch 3"]
    rotation: Float[Array, "batch 3 3"]


@dataclass(frozen=True, eq=False)
class Geometry:
    """Pixels are those of the working image: the photo's `crop`, pooled."""

    workspace: Workspace
    crop: Box
    lens: Lens
    patch: int  # samples on a side
    glances: bool
    table: Float[np.ndarray, "rows columns 3"]

    @staticmethod
    def of(stage: Stage, workspace: Workspace) -> "Geometry":
        patch = 40 if any(map(stage.shows, stage.scene.targets)) else 32
        left, top, width, height = stage.crop
        factor = max(
            1, min(math.ceil(workspace.diameter / MOST_DIAMETER), min(width, height) // 96)
        )
        size = (width // factor // 2 * 2, height // factor // 2 * 2)
        crop = Box(left, top, size[0] * factor, size[1] * factor)
        lens = stage.lens.cropped(crop).resized(*size)
        knots = [np.arange(-_RAY_MARGIN, side + _RAY_MARGIN, _RAY_STEP) for side in size]
        pixels = np.stack(np.meshgrid(*knots), -1).astype(float)
        table = lens.rays(pixels.reshape(-1, 2)).reshape(*pixels.shape[:2], 3).astype(np.float32)
        strength = stage.scene.randomise
        strays = strength.camera_deg > STEADY_DEG or strength.camera_shift > STEADY_SHIFT
        return Geometry(workspace, crop, lens, patch, workspace.camera_moves or strays, table)

    @property
    def glance_factor(self) -> int:
        return math.ceil(self.lens.width / GLANCE_WIDTH)

    @property
    def glance_lens(self) -> Lens:
        factor = self.glance_factor
        width, height = self.lens.width // factor, self.lens.height // factor
        return self.lens.cropped(Box(0, 0, width * factor, height * factor)).resized(width, height)

    def ways(self, cameras: Cameras, pixels: Float[Array, "batch points 2"]) -> Vectors:
        """Unit directions in the world."""
        rows, columns, _ = self.table.shape
        batch, points, _ = pixels.shape

        def weights(axis: int, length: int) -> Float[Array, "batch points length"]:
            place = jnp.clip(
                (pixels[:, :, axis : axis + 1] + _RAY_MARGIN) / _RAY_STEP, 0.0, length - 1.0
            )
            return jnp.maximum(1 - jnp.abs(place - np.arange(length, dtype=np.float32)), 0.0)

        along = jnp.matmul(weights(1, rows), self.table.reshape(rows, -1))
        rays = (along.reshape(batch, points, columns, 3) * weights(0, columns)[..., None]).sum(
            axis=2
        )
        return turned(cameras, unit(rays))

    def distances(
        self, cameras: Cameras, ways: Vectors, read: Float[Array, "batch points"] | None = None
    ) -> Float[Array, "batch points"]:
        """The likeliest, given the object's poses and a distance that is `read` from its size.

        For poses in a plane, that is where the ray meets the plane.
        """
        space = self.workspace
        spread = np.cov(space.anchors.T) + (space.radius / 1000) ** 2 * np.eye(3)
        axes = np.linalg.cholesky(np.linalg.inv(spread)).astype(np.float32)
        middle = (space.anchors.mean(axis=0).astype(np.float32) - cameras.eye)[:, None]
        along = jnp.matmul(ways, axes)
        pull, weight = (along * jnp.matmul(middle, axes)).sum(axis=2), (along * along).sum(axis=2)
        if read is not None:
            trust = 1 / (0.005 * space.distance) ** 2 if self.spans_depth else 0.0
            pull, weight = pull + trust * read, weight + trust
        near, far = 0.6 * float(space.distances.min()), 1.5 * float(space.distances.max())
        return jnp.clip(pull / weight, near, far)

    def outside(self, cameras: Cameras, ways: Vectors) -> Float[Array, "batch points"]:
        """How far a ray passes from the box of the object's poses, beyond what is allowed."""
        anchors = self.workspace.anchors
        low, high = anchors.min(axis=0).astype(np.float32), anchors.max(axis=0).astype(np.float32)
        distances = self.distances(cameras, ways)
        points = cameras.eye[:, None] + ways * distances[..., None]
        beyond = points - jnp.minimum(jnp.maximum(points, low), high)
        if self.spans_depth:  # the ray may still meet a corner of the box
            allowed = 0.5 * float(np.linalg.norm(high - low))
        else:
            allowed = 0.1 * float(np.linalg.norm(high - low))
        allowed += self.workspace.radius + CELL / self.lens.fy * self.workspace.distance
        return jnp.maximum(jnp.sqrt((beyond * beyond).sum(axis=2)) / allowed - 1, 0.0)

    def radii(self, distances: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
        """The object's, in pixels."""
        return self.workspace.radius * self.lens.fy / distances

    def half_patch(self, distances: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
        return PATCH_DIAMETERS * self.radii(distances)

    def view(self, cameras: Cameras, way: Float[Array, "batch 3"]) -> Float[Array, "batch 6"]:
        """From where a patch is seen, against the usual view."""
        space = self.workspace
        usual = space.anchors.mean(axis=0) - space.camera.position
        usual = np.concatenate([usual / np.linalg.norm(usual), space.camera.rotation[:, 0]])
        return jnp.concatenate([way, cameras.rotation[:, :, 0]], axis=1) - usual.astype(np.float32)

    def moved(self, change: Float[Array, "batch 6"]) -> Cameras:
        """The usual camera, after a turn in its own frame and a shift."""
        usual = self.workspace.camera
        x, y, z = (0.05 * change[:, axis] for axis in range(3))
        # The rotation of the quaternion (1, x, y, z).
        entries = (
            *(1 + x * x - y * y - z * z, 2 * (x * y - z), 2 * (x * z + y)),
            *(2 * (x * y + z), 1 - x * x + y * y - z * z, 2 * (y * z - x)),
            *(2 * (x * z - y), 2 * (y * z + x), 1 - x * x - y * y + z * z),
        )
        flat = jnp.stack(entries, axis=1) / (1 + x * x + y * y + z * z)[:, None]
        within = np.kron(usual.rotation.T, np.eye(3)).astype(np.float32)
        eye = jnp.asarray(usual.position) + 0.05 * self.workspace.distance * change[:, 3:]
        return Cameras(eye, jnp.matmul(flat, within).reshape(change.shape[0], 3, 3))

    @property
    def spans_depth(self) -> bool:
        """Whether the poses leave the object's distance open."""
        space = self.workspace
        way = space.anchors.mean(axis=0) - space.camera.position
        spread = np.cov(space.anchors.T) + 1e-12 * np.eye(3)
        return bool(way @ np.linalg.solve(spread, way) < 1 / 0.015**2)


def turned(cameras: Cameras, rays: Vectors) -> Vectors:
    """From the camera's frame to the world's."""
    return jnp.matmul(rays, cameras.rotation.transpose(0, 2, 1))


def unit(vectors: Vectors) -> Vectors:
    return vectors / jnp.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
