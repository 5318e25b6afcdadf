"""Train the reader, on the object and on what the finder mistakes for it."""

from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from crossgap.perception import networks
from crossgap.perception.geometry import Cameras, Geometry
from crossgap.perception.layers import contrasted, pooled, sampled
from crossgap.perception.lessons import LEARNED, recoloured, taught
from crossgap.perception.locator import peaks
from crossgap.perception.networks import Finder, Reader
from crossgap.perception.studio import Frame
from crossgap.perception.targets import Targets

RIVALS = 3
_CHUNK = 100


class Patches(NamedTuple):
    """A tile's places for the reader: the object's first, then the finder's other favourites."""

    image: UInt8[Array, "tiles side side 3"]
    pixels: Float[Array, "tiles places 2"]
    chances: Float[Array, "tiles places"]  # of being drawn, as logits
    distances: Float[Array, "tiles places"]  # as geometry expects them
    views: Float[Array, "tiles places 6"]
    distance: Float[Array, " tiles"]  # the object's true one
    phases: Float[Array, "tiles angles"]


def trained_reader(
    geometry: Geometry,
    targets: Targets,
    finder: Finder,
    tiles: Frame,
    steps: int,
    rng: np.random.Generator,
) -> Reader:
    start = networks.new_reader(geometry.patch, len(targets.shown), rng)
    loss, rows = partial(_loss, geometry), _patches(geometry, targets, finder, tiles)
    return taught(start, loss, rows, rng, steps=steps, batch=48, label="Learning to read it")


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
    logits = jnp.where(on_object & ~tiles.absent[:, None], -100, logits)
    heights, rivals = peaks(logits, pixels, radii, RIVALS)
    pixels = jnp.concatenate([tiles.pixel[:, None], rivals], axis=1)
    ways = geometry.ways(cameras, pixels + corner)
    # Rivals that the finder likes are the ones that the reader will have to turn down.
    chances = jnp.where(heights > -50, 0.25 * jnp.clip(heights, -12, 2) + 0.7, -1e9)
    chances = jnp.column_stack([jnp.where(tiles.visible >= LEARNED, 0.6, -1e9), chances])
    views = jax.vmap(partial(geometry.view, cameras), 1, 1)(ways)
    return pixels, chances, geometry.distances(cameras, ways), views


def _loss(geometry: Geometry, reader: Reader, rows: Patches, key: PRNGKeyArray) -> Float[Array, ""]:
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
    patch = inside * contrasted(recoloured(patch / jnp.maximum(inside, 1e-3), colours))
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
