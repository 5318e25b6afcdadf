"""A camera's pose from points whose places and pixels are known."""

import contextlib
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from crossgap.errors import CrossgapError
from crossgap.perception.lens import Lens, Pixels, Points, Pose

LEAST_POINTS, FOR_FOCAL, MOST_POINTS = 4, 6, 10_000
MOST_MISS = 0.02  # of the image's width


class Fit(NamedTuple):
    camera: Pose
    lens: Lens
    misses: Float[np.ndarray, "points 2"]  # in pixels

    @property
    def rms(self) -> float:
        return float(np.sqrt((self.misses**2).sum(axis=1).mean()))


def fit_camera(points: Points, pixels: Pixels, lens: Lens, guessed: bool, guess: Pose) -> Fit:
    """With six points or more, a `guessed` focal length is fitted too."""
    _check(points, pixels, lens)
    # How wide the points should look from the scene's camera, against how wide they do.
    expected = points.std(axis=0).max() / np.linalg.norm(guess.position - points.mean(axis=0))
    if not 0.1 < lens.fy * expected / pixels.std(axis=0).max() < 10 or np.ptp(points) > 50:
        raise CrossgapError(
            "These points are far too large or too small for the scene's camera. Give them in "
            "metres, or move that camera to about the right distance first."
        )
    loose = guessed and len(np.unique(points, axis=0)) >= FOR_FOCAL
    starts = [guess, *_solutions(points, lens.rays(pixels))]
    fit = min(
        (_refined(points, pixels, lens, loose, start) for start in starts), key=lambda one: one.rms
    )
    worst = np.linalg.norm(fit.misses, axis=1)
    if worst.max() > MOST_MISS * lens.width:
        raise CrossgapError(
            f"No camera fits these points: row {worst.argmax() + 1} is {worst.max():.0f} pixels "
            f"off. Check it, and that pixels count from the top left of a {lens.width}×"
            f"{lens.height} photo."
            + " With six points, the field of view is fitted too."
            * (guessed and not loose)
        )
    # Points in a plane, with x and y swapped or v counted upwards, fit a mirrored camera exactly.
    middle = points.mean(axis=0)
    normal = np.linalg.svd(points - middle, full_matrices=False)[2][2]
    sides = [(camera.position - middle) @ normal for camera in (guess, fit.camera)]
    flat = np.ptp(points @ normal) < 0.05 * np.ptp(points, axis=0).max()
    if flat and sides[0] * sides[1] < 0:
        raise CrossgapError(
            "These points put the camera on the other side of them than the scene does, as if "
            "under the table. Check that x and y are not swapped, and that v counts downwards."
        )
    return fit


def _check(points: Points, pixels: Pixels, lens: Lens) -> None:
    if np.isnan(blank := np.hstack([points, pixels]).sum(axis=1)).any():
        raise CrossgapError(f"Row {np.isnan(blank).argmax() + 1} lacks a value. Fill it in.")
    if not LEAST_POINTS <= len(np.unique(points, axis=0)) <= MOST_POINTS:
        raise CrossgapError(f"It takes {LEAST_POINTS} to {MOST_POINTS:,} different points.")
    if not (
        within := lens.holds(pixels.clip(0) - 0.51 * (pixels > 1)) & (pixels > -1).all(axis=1)
    ).all():
        raise CrossgapError(
            f"Row {within.argmin() + 1} lies outside the scene's {lens.width}×{lens.height} image. "
            "Set the camera's size to that of the photo."
        )
    for spread in (
        np.linalg.svd(one - one.mean(axis=0), compute_uv=False) for one in (points, pixels)
    ):
        if not spread[1] > 0.03 * spread[0]:
            raise CrossgapError("The points lie on one line. Spread them over the workspace.")


def _solutions(points: Points, rays: Points) -> list[Pose]:
    with contextlib.suppress(cv2.error):  # the scene's own camera is a start too
        flat = rays[:, :2] / rays[:, 2:]
        _, turns, shifts, _ = cv2.solvePnPGeneric(
            points, flat, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP
        )
        rotations = [Rotation.from_rotvec(turn.ravel()).as_matrix().T for turn in turns]
        return [
            Pose(-one @ shift.ravel(), one) for one, shift in zip(rotations, shifts, strict=True)
        ]
    return []


def _refined(points: Points, pixels: Pixels, lens: Lens, loose: bool, start: Pose) -> Fit:
    def fit_of(change: Float[np.ndarray, " 7"]) -> Fit:
        turn, zoom = Rotation.from_rotvec(change[3:6]).as_matrix(), float(np.exp(change[6] * loose))
        camera, zoomed = (
            Pose(start.position + change[:3], start.rotation @ turn),
            replace(lens, fx=lens.fx * zoom, fy=lens.fy * zoom),
        )
        return Fit(camera, zoomed, zoomed.project(camera.sees(points)) - pixels)

    # Seen from straight above, a plane cannot tell zoom from distance: the guess then stands.
    return fit_of(
        least_squares(
            lambda change: np.append(fit_of(change).misses, 0.3 * change[6]), np.zeros(7)
        ).x
    )
