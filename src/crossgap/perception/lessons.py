"""What the training of the default network's parts has in common."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from crossgap.learn.supervised import MUON, fit
from crossgap.perception.layers import Images

LEARNED = 0.35  # the least share of the object that a lesson shows; less is no lesson either way

taught = partial(fit, optimiser=MUON, convolves=True, rate=0.004)


def recoloured(image: Images, key: PRNGKeyArray) -> Images:
    """Another exposure and cast, and now and then grey, so that no tile is seen twice alike."""
    gain, cast, vivid = jax.random.uniform(key, (3, image.shape[0], 1, 1, 3), minval=-1)
    grey = (image * np.array([0.3, 0.59, 0.11], np.float32)).sum(axis=3, keepdims=True)
    tinted = (grey + (1 + 0.3 * vivid[..., :1]) * (image - grey)) * (1 + 0.1 * cast)
    return jnp.clip(
        jnp.where(vivid[..., 1:2] < -0.88, grey, tinted) * (1 + 0.25 * gain[..., :1]), 0, 255
    )
