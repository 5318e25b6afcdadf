"""Train the glance, which places a camera that moves."""

from functools import partial

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from crossgap.perception import networks
from crossgap.perception.geometry import Geometry, turned, unit
from crossgap.perception.layers import contrasted
from crossgap.perception.lessons import recoloured, taught
from crossgap.perception.networks import Glance
from crossgap.perception.studio import Frame

PROBES = 16


def trained_glance(
    geometry: Geometry, views: Frame, steps: int, rng: np.random.Generator
) -> Glance:
    start, loss = networks.new_glance(rng), partial(_loss, geometry)
    rows = (views.image, views.eye, views.rotation)
    return taught(start, loss, rows, rng, steps=steps, batch=32, label="Learning the camera's pose")


def _loss(
    geometry: Geometry, glance: Glance, rows: tuple[Array, ...], key: PRNGKeyArray
) -> Float[Array, ""]:
    """The angle by which rays to the workspace would miss, since that is all that matters."""
    image, eye, rotation = rows
    probes = jnp.asarray(geometry.workspace.anchors[None, :PROBES])
    rays = jnp.matmul(unit(probes - eye[:, None]), rotation)
    cameras = geometry.moved(glance(contrasted(recoloured(image.astype(jnp.float32), key))))
    off = turned(cameras, rays) - unit(probes - cameras.eye[:, None])
    return 10 * jnp.sqrt((off**2).sum(axis=2) + 1e-5).mean()
