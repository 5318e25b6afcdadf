"""Procedural textures: clouds, grain, stripes, tiles and scattered marks."""

import functools

import cv2
import numpy as np
from jaxtyping import Float, UInt8

COUNT, SIDE = 96, 128
MILD = COUNT // 2  # the first ones are grey and faint, and leave a colour recognisable
LEVEL = 0.7  # each one's mean

Plane = Float[np.ndarray, "side side"]


@functools.cache
def bank() -> UInt8[np.ndarray, "count side side 3"]:
    rng = np.random.default_rng(0)
    return np.stack([_texture(rng, index) for index in range(COUNT)])


def _texture(rng: np.random.Generator, index: int) -> UInt8[np.ndarray, "side side 3"]:
    kinds = (_clouds, _grain, _marks, _stripes, _marks, _tiles)
    pattern = kinds[index % len(kinds)](rng)
    pattern = (pattern - pattern.mean()) / (np.abs(pattern - pattern.mean()).max() + 1e-9)
    tint = np.ones(3) if index < MILD else rng.uniform(0.5, 1) + rng.normal(0, 0.35, 3)
    contrast = rng.uniform(0.08, 0.3) if index < MILD else rng.uniform(0.2, 0.7)
    if kinds[index % len(kinds)] is _marks:
        contrast *= 1.8  # they cover little
    pixels = LEVEL + contrast * pattern[..., None] * tint + 0.03 * _clouds(rng)[..., None]
    return (np.clip(pixels, 0, 1) * 255).astype(np.uint8)


def _clouds(rng: np.random.Generator, stretch: float = 1.0) -> Plane:
    across = np.fft.fftfreq(SIDE, 1 / SIDE)
    frequency = np.hypot(across * stretch, across[:, None]) + 1
    spectrum = np.fft.fft2(rng.normal(size=(SIDE, SIDE))) / frequency ** rng.uniform(0.7, 2.2)
    clouds = np.fft.ifft2(spectrum).real
    return (clouds - clouds.mean()) / clouds.std()


def _grain(rng: np.random.Generator) -> Plane:
    return np.rot90(_clouds(rng, rng.uniform(4, 15)), int(rng.integers(2)))


def _stripes(rng: np.random.Generator) -> Plane:
    turn = np.arange(SIDE) * 2 * np.pi / SIDE
    waves = np.sin(turn * rng.integers(0, 6) + turn[:, None] * rng.integers(1, 6))
    return np.rot90(
        np.tanh(rng.uniform(1, 8) * (waves - rng.uniform(0, 0.8))), int(rng.integers(2))
    )


def _tiles(rng: np.random.Generator) -> Plane:
    rows, columns = 2 * rng.integers(1, 5, 2)
    checks = np.indices((rows, columns)).sum(0) % 2 * rng.integers(2) * 3.0
    tiles = checks + rng.normal(size=(rows, columns))
    return cv2.resize(tiles, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)


def _marks(rng: np.random.Generator) -> Plane:
    """Like tape, print and scratches."""
    marks = np.zeros((SIDE, SIDE))
    for _ in range(rng.integers(3, 30)):
        start = rng.integers(0, SIDE, 2)
        end = start + rng.normal(0, rng.choice([3, 6, 20]), 2).astype(int)
        shade, corners = float(rng.uniform(-1, 0.7)), (start.tolist(), end.tolist())
        if rng.random() < 0.4:
            cv2.rectangle(marks, *corners, shade, -1)
        else:
            cv2.line(marks, *corners, shade, int(rng.integers(1, 5)))
    return marks
