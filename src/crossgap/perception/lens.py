"""From directions to pixels and back, in OpenCV's conventions.

A camera's x points right, y down and z forward. Pixel (0, 0) is the centre of the top left one.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

Points = Float[np.ndarray, "points 3"]
Pixels = Float[np.ndarray, "points 2"]

_STILL = np.zeros(3)
_ANGLES = np.linspace(0, np.pi, 8193)


class Box(NamedTuple):
    """A part of an image, in pixels."""

    left: int
    top: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


class Pose(NamedTuple):
    """A camera in the world. The rotation's columns are its right, down and forward."""

    position: Float[np.ndarray, " 3"]
    rotation: Float[np.ndarray, "3 3"]

    def sees(self, points: Points) -> Points:
        """World points in the camera's frame."""
        return (points - self.position) @ self.rotation


@dataclass(frozen=True)
class Lens:
    """`distortion` is OpenCV's k1, k2, p1, p2, k3… or a fisheye's k1 to k4 (Kannala–Brandt)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    fisheye: bool = False

    @staticmethod
    def of_view(width: int, height: int, fovy_deg: float) -> "Lens":
        focal = height / 2 / float(np.tan(np.radians(fovy_deg) / 2))
        return Lens(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def matrix(self) -> Float[np.ndarray, "3 3"]:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    def cropped(self, box: Box) -> "Lens":
        cx, cy = self.cx - box.left, self.cy - box.top
        return replace(self, width=box.width, height=box.height, cx=cx, cy=cy)

    def resized(self, width: int, height: int) -> "Lens":
        x, y = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return replace(
            self, width=width, height=height, fx=self.fx * x, fy=self.fy * y, cx=cx, cy=cy
        )

    def project(self, points: Points) -> Pixels:
        """Points behind a pinhole camera land far outside the image."""
        if self.fisheye:
            radius = np.maximum(np.hypot(points[:, 0], points[:, 1]), 1e-12)
            bent = self._bent(np.arctan2(radius, points[:, 2])) / radius
            return points[:, :2] * bent[:, None] * (self.fx, self.fy) + (self.cx, self.cy)
        ahead = points[:, 2:] > 1e-9
        flat = np.where(ahead, points, (0.0, 0.0, 1.0))
        pixels = cv2.projectPoints(flat, _STILL, _STILL, self.matrix, np.array(self.distortion))[0]
        return np.where(ahead, pixels.reshape(-1, 2), -1e6)

    def rays(self, pixels: Pixels) -> Points:
        """Unit directions."""
        if self.fisheye:  # OpenCV's own inverse stops at 90°
            flat = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
            bent = np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-12)
            angle = np.interp(bent, np.maximum.accumulate(self._bent(_ANGLES)), _ANGLES)
            return np.hstack([flat / bent * np.sin(angle), np.cos(angle)])
        flat = cv2.undistortPoints(
            np.asarray(pixels, float)[:, None],
            self.matrix,
            np.array(self.distortion),
            criteria=(cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 100, 1e-7),
        ).reshape(-1, 2)
        rays = np.hstack([flat, np.ones((len(flat), 1))])
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    def all_rays(self) -> Float[np.ndarray, "height width 3"]:
        return self.rays(grid(self.width, self.height)).reshape(self.height, self.width, 3)

    def holds(self, pixels: Pixels) -> np.ndarray:
        within = (pixels >= -0.5) & (pixels < (self.width - 0.5, self.height - 0.5))
        return within[:, 0] & within[:, 1]

    def _bent(self, angle: np.ndarray) -> np.ndarray:
        return angle * np.polynomial.polynomial.polyval(angle**2, (1, *self.distortion))


def grid(width: int, height: int) -> Pixels:
    """Every pixel, row by row."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1).reshape(-1, 2) * 1.0
