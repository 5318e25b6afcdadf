"""What a camera does to the light: exposure, white balance, blur, noise and JPEG."""

import cv2
import numpy as np
from jaxtyping import UInt8

from crossgap.perception import textures
from crossgap.perception.scene import Randomise

Image = UInt8[np.ndarray, "height width 3"]

_EFFECTS = ("blur", "exposure", "white_balance", "noise", "jpeg")


def photographed(image: Image, strength: Randomise, rng: np.random.Generator) -> Image:
    if not any(getattr(strength, name) for name in _EFFECTS):
        return image
    size = image.shape[1::-1]
    light: np.ndarray = image.astype(np.float32)
    if strength.blur:
        light = cv2.GaussianBlur(light, (0, 0), strength.blur * rng.uniform(0.35, 1))
    if strength.exposure:
        # Uneven, as under a vignette or a soft shadow, and with a random tone curve.
        stops = strength.exposure * (rng.uniform(-1, 0.7) + rng.normal(0, 0.2, (3, 3)))
        gain = cv2.resize((2**stops).astype(np.float32), size)[..., None]
        light = 255 * cv2.pow(
            light * gain / 255, 2 ** (0.5 * strength.exposure * rng.uniform(-1, 1))
        )
    if strength.white_balance:
        light *= np.exp(strength.white_balance * rng.uniform(-1, 1, 3)).astype(np.float32)
    if strength.noise:
        light += (
            255 * strength.noise * rng.random() ** 2 * rng.standard_normal(light.shape, np.float32)
        )
    image = np.clip(light + 0.5, 0, 255).astype(np.uint8)
    if rng.random() < strength.jpeg:
        saved = cv2.imencode(
            ".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))]
        )
        image = np.asarray(cv2.imdecode(saved[1], cv2.IMREAD_COLOR_RGB))
    return image


def background(size: tuple[int, ...], rng: np.random.Generator) -> Image:
    """For where the scene has nothing."""
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 2 ** rng.uniform(-1, 2))
    texture = textures.bank()[rng.integers(textures.COUNT)]
    tiled = cv2.warpAffine(texture, turn, size, borderMode=cv2.BORDER_WRAP)
    return (tiled * rng.uniform(0.1, 1) * rng.uniform(0.6, 1.4, 3)).clip(0, 255).astype(np.uint8)
