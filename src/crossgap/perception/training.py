"""Train the default network's parts, one after another, on renders of a scene."""

import dataclasses
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, UInt8
from scipy.optimize import minimize
from scipy.special import logsumexp

from crossgap.learn.supervised import MUON, fit
from crossgap.perception import networks
from crossgap.perception.geometry import Cameras, Geometry, turned, unit
from crossgap.perception.layers import Images, contrasted, pooled, sampled
from crossgap.perception.locator import Locator, peaks
from crossgap.perception.networks import CELL, Finder, Glance, Reader
from crossgap.perception.sets import Order
from crossgap.perception.stage import Stage
from crossgap.perception.studio import HIDDEN, Frame, Shot
from crossgap.perception.targets import Targets, trained_implier

IMAGES, STEPS = 14_000, 6000
TILE, EMPTY = 96, 0.15
LEARNED = 0.35  # the least share of the object that a lesson shows; less is no lesson either way
RIVALS, PROBES = 3, 16
_CHUNK = 100
_SHIFT = 4  # pixels of the halved tile, so that the cells fall elsewhere each time


class Patches(NamedTuple):
    """A tile's places for the reader: the object's first, then the finder's other favourites."""

    image: UInt8[Array, "tiles side side 3"]
    pixels: Float[Array, "tiles places 2"]
    chances: Float[Array, "tiles places"]  # of being drawn, as logits
    distances: Float[Array, "tiles places"]  # as geometry expects them
    views: Float[Array, "tiles places 6"]
    distance: Float[Array, " tiles"]  # the object's true one
    phases: Float[Array, "tiles angles"]


def orders(geometry: Geometry, images: int) -> list[Order]:
    """Tiles show the object far more often than whole frames of as many rays."""
    tile = min(TILE, geometry.lens.width, geometry.lens.height) // CELL * CELL
    tiles = Order("tiles", Shot(geometry.lens, tile, EMPTY), images)
    views = Order("views", Shot(geometry.glance_lens, empty=EMPTY), images * 3 // 4)
    whole = Order("whole", Shot(geometry.lens, empty=0.3), max(images // 40, 40))
    return [tiles, views, whole] if geometry.glances else [tiles, whole]


def trained_locator(
    stage: Stage, geometry: Geometry, sets: dict[str, Frame], steps: int, seed: int
) -> Locator:
    rng, targets = np.random.default_rng(seed), Targets.of(stage, geometry.workspace)
    tiles = jax.tree.map(jnp.asarray, sets.pop("tiles"))
    train = partial(fit, rng=rng, optimiser=MUON, convolves=True, rate=0.004)
    finder = train(
        networks.new_finder(rng),
        _finding,
        (tiles.image, tiles.pixel, tiles.visible),
        steps=steps // 2,
        batch=32,
        label="Learning to find it",
    )
    reader = train(
        networks.new_reader(geometry.patch, len(targets.shown), rng),
        partial(_reading, geometry),
        _patches(geometry, targets, finder, tiles),
        steps=steps,
        batch=48,
        label="Learning to read it",
    )
    glance = None
    if geometry.glances:
        views = sets.pop("views")
        glance = train(
            networks.new_glance(rng),
            partial(_placing, geometry),
            (views.image, views.eye, views.rotation),
            steps=steps // 2,
            batch=32,
            label="Learning the camera's pose",
        )
    locator = Locator(
        geometry, targets, finder, reader, glance, trained_implier(stage, targets, rng)
    )
    return _calibrated(locator, sets.pop("whole"))


def _calibrated(locator: Locator, frames: Frame) -> Locator:
    """Weigh the two opinions on whole frames, where rivals are as common as they really are."""
    look = jax.jit(lambda image: locator.candidates(image[None].astype(jnp.float32))[:2])
    opinions, anchors = (np.concatenate(one) for one in zip(*map(look, frames.image), strict=True))
    shifts = np.linalg.norm(anchors - frames.anchor[:, None], axis=2)
    right = (shifts < locator.geometry.workspace.radius) & (frames.visible > HIDDEN)[:, None]
    right, start = np.column_stack([right, ~right.any(axis=1)]), np.array(locator.weights)

    def loss(weights: Float[np.ndarray, " 3"]) -> float:
        logits = np.pad(opinions @ weights[:2] + weights[2], ((0, 0), (0, 1)))
        misses = logsumexp(logits, axis=1) - logsumexp(logits, axis=1, b=right)
        # A scene without clutter has no miss to learn from, and the usual weights then stand.
        return float(np.minimum(misses, 12).sum() + ((weights - start) ** 2 * (20, 20, 0.5)).sum())

    return dataclasses.replace(locator, weights=tuple(minimize(loss, start).x.tolist()))


def _recoloured(image: Images, key: PRNGKeyArray) -> Images:
    """Another exposure and cast, and now and then grey, so that no tile is seen twice alike."""
    gain, cast, vivid = jax.random.uniform(key, (3, image.shape[0], 1, 1, 3), minval=-1)
    grey = (image * np.array([0.3, 0.59, 0.11], np.float32)).sum(axis=3, keepdims=True)
    tinted = (grey + (1 + 0.3 * vivid[..., :1]) * (image - grey)) * (1 + 0.1 * cast)
    return jnp.clip(
        jnp.where(vivid[..., 1:2] < -0.88, grey, tinted) * (1 + 0.25 * gain[..., :1]), 0, 255
    )


def _finding(finder: Finder, rows: tuple[Array, ...], key: PRNGKeyArray) -> Float[Array, ""]:
    """Cross-entropy over the cells and "nowhere", whose logit is 0."""
    (image, pixel, visible), (colours, shifts) = rows, jax.random.split(key)
    shift, side = jax.random.randint(shifts, (2,), 0, _SHIFT + 1), image.shape[1] - 2 * _SHIFT
    part = jax.lax.dynamic_slice(
        image, (0, 2 * shift[1], 2 * shift[0], 0), (len(image), side, side, 3)
    )
    logits, pixels = finder(contrasted(_recoloured(pooled(part.astype(jnp.float32), 2), colours)))
    pixel = (pixel - 2 * shift)[:, None]
    centres = networks.cells(side // CELL, side // CELL)
    wanted = jax.nn.softmax(-((centres - pixel) ** 2).sum(axis=2) / (2 * (0.5 * CELL) ** 2))
    anywhere = jnp.logaddexp(jax.nn.logsumexp(logits, axis=1), 0)
    missed = (wanted * (jnp.abs(pixels - pixel).sum(axis=2) / CELL - logits)).sum(axis=1)
    return jnp.where(visible >= LEARNED, anywhere + missed, anywhere * (visible <= HIDDEN)).mean()


def _patches(geometry: Geometry, targets: Targets, finder: Finder, tiles: Frame) -> Patches:
    count = len(tiles.image)
    chunks = np.resize(np.arange(count), (-(-count // _CHUNK), _CHUNK))
    found = [_places(geometry, finder, tiles, chunk) for chunk in chunks]
    distance = np.linalg.norm(np.subtract(tiles.anchor, tiles.eye), axis=1)
    columns = [np.concatenate(column)[:count] for column in zip(*found, strict=True)]
    fields = (tiles.image, *columns, distance, targets.phases(np.asarray(tiles.targets)))
    return Patches(*map(jnp.asarray, fields))


@eqx.filter_jit
def _places(geometry: Geometry, finder: Finder, tiles: Frame, picked: Any) -> tuple[Array, ...]:
    tiles = jax.tree.map(lambda field: field[picked], tiles)
    cameras, corner = Cameras(tiles.eye, tiles.rotation), tiles.corner[:, None]
    logits, pixels = finder(contrasted(pooled(tiles.image.astype(jnp.float32), 2)))
    radii = geometry.radii(geometry.distances(cameras, geometry.ways(cameras, pixels + corner)))
    on_object = jnp.linalg.norm(pixels - tiles.pixel[:, None], axis=2) < radii
    logits = jnp.where(on_object & (tiles.visible > HIDDEN)[:, None], -100, logits)
    heights, rivals = peaks(logits, pixels, radii, RIVALS)
    pixels = jnp.concatenate([tiles.pixel[:, None], rivals], axis=1)
    ways = geometry.ways(cameras, pixels + corner)
    # Rivals that the finder likes are the ones that the reader will have to turn down.
    chances = jnp.where(heights > -50, 0.25 * jnp.clip(heights, -12, 2) + 0.7, -1e9)
    chances = jnp.column_stack([jnp.where(tiles.visible >= LEARNED, 0.6, -1e9), chances])
    views = jax.vmap(partial(geometry.view, cameras), 1, 1)(ways)
    return pixels, chances, geometry.distances(cameras, ways), views


def _reading(
    geometry: Geometry, reader: Reader, rows: Patches, key: PRNGKeyArray
) -> Float[Array, ""]:
    choice, jitter, colours, mirror = jax.random.split(key, 4)
    place = jax.random.categorical(choice, rows.chances)
    pixel, expected, view, chance = (
        field[jnp.arange(len(place)), place]
        for field in (rows.pixels, rows.distances, rows.views, rows.chances)
    )
    noise = jax.random.normal(jitter, (len(place), 3))
    expected *= jnp.exp(0.03 * noise[:, 2])
    half, offset = geometry.half_patch(expected), 0.1 * noise[:, :2]
    centre, step = pixel - offset * half[:, None], 2 * half / geometry.patch
    inside = sampled(
        jnp.ones((len(place), *rows.image.shape[1:3], 1)), centre, step, geometry.patch
    )
    patch = sampled(rows.image.astype(jnp.float32), centre, step, geometry.patch)
    patch = inside * contrasted(_recoloured(patch / jnp.maximum(inside, 1e-3), colours))
    if not rows.phases.size:
        # With no angle to read, a mirror image is as good a lesson, seen from the other side.
        flips = jax.random.bernoulli(mirror, shape=(len(place), 1))
        patch = jnp.where(flips[..., None, None], patch[:, :, ::-1], patch)
        offset = jnp.where(flips, offset * np.array([-1, 1]), offset)
        right = geometry.workspace.camera.rotation[:, 0]
        reflection = np.eye(3) - 2 * np.outer(right, right)
        view = jnp.where(flips, view @ np.kron(np.diag([1, -1]), reflection), view)
    read = reader(patch, view)
    present = place == 0
    missed = 3 * jnp.abs(read.offset - offset).sum(axis=1)
    missed += 2 * geometry.spans_depth * jnp.abs(read.farther - jnp.log(rows.distance / expected))
    squares = (read.cos - jnp.cos(rows.phases)) ** 2 + (read.sin - jnp.sin(rows.phases)) ** 2
    missed += (jnp.sqrt(squares + 0.01) + 0.5 * squares).sum(axis=1)
    losses = optax.sigmoid_binary_cross_entropy(read.logit, present) + present * missed
    return (losses * (chance > -1e8)).mean()


def _placing(
    geometry: Geometry, glance: Glance, rows: tuple[Array, ...], key: PRNGKeyArray
) -> Float[Array, ""]:
    """The angle by which rays to the workspace would miss, since that is all that matters."""
    image, eye, rotation = rows
    probes = jnp.asarray(geometry.workspace.anchors[None, :PROBES])
    rays = jnp.matmul(unit(probes - eye[:, None]), rotation)
    cameras = geometry.moved(glance(contrasted(_recoloured(image.astype(jnp.float32), key))))
    off = turned(cameras, rays) - unit(probes - cameras.eye[:, None])
    return 10 * jnp.sqrt((off**2).sum(axis=2) + 1e-5).mean()
