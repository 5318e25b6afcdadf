"""The cutting paper's method: give simulated windows the style of real ones."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from scipy.signal import savgol_filter

from crossgap.learn.problem import Examples
from crossgap.logs.windows import Windows
from crossgap.translate.gap import Gap
from crossgap.translate.pairing import cosine_similarity, partners
from crossgap.translate.stylise import Optimisation, stylise
from crossgap.translate.teaching import Translate
from crossgap.translate.vae import train_vae

# How much a whole run's difference in stage lowers a pair's cosine similarity.
STAGE_WEIGHT = 3.0


@dataclass(frozen=True)
class Style:
    """A translator. With `as_published`, it does nothing that the paper does not."""

    window: int
    history: int
    widths: tuple[int, ...]
    latent: int
    vae_steps: int
    optimisation: Optimisation
    as_published: bool

    def prepare(self, sim: Windows, gap: Gap, rng: np.random.Generator) -> Translate:
        vae = train_vae(sim.obs, self.widths, self.latent, self.vae_steps, rng)
        encoder = vae.encoder(jnp.asarray(sim.obs[:512]))
        levels_too = gap.routine and not self.as_published

        def translate(content: Windows, real: Windows) -> Examples:
            similarity = cosine_similarity(encoder.codes(content.obs), encoder.codes(real.obs))
            if levels_too:
                similarity = similarity - STAGE_WEIGHT * np.abs(content.stage[:, None] - real.stage)
            style = real.obs[partners(similarity, spread_out=not self.as_published)]
            shift = style.mean(axis=1, keepdims=True) - content.obs.mean(axis=1, keepdims=True)
            start = content.obs
            if not self.as_published:
                # Fine noise hardly moves a Gram matrix, so it is carried over as it is.
                start = start + gap.channels * (style - savgol_filter(style, 9, 2, axis=1))
            styled = stylise(encoder, start, style - shift, self.optimisation, gap.channels)
            if levels_too:
                # Pairs are only alike, so each level moves a random part of the way.
                styled += gap.channels * shift * rng.random(shift.shape, np.float32)
            elif not self.as_published:
                # Aligning the means hides slow errors, so they return as offsets of either sign.
                styled += gap.channels * gap.stray * rng.standard_normal(shift.shape, np.float32)
            return Examples(content.obs, styled, style)

        return translate


PRESETS = {
    "tuned": Style(
        window=64,
        history=8,
        widths=(32, 64, 128),
        latent=32,
        vae_steps=300,
        optimisation=Optimisation(content_weight=0.02, steps=40, rate=0.15, anneal=True),
        as_published=False,
    ),
    # Table 1. The paper does not say how long its VAE trained.
    "paper": Style(
        window=100,
        history=1,
        widths=(128, 256, 512),
        latent=130,
        vae_steps=1000,
        optimisation=Optimisation(content_weight=0.02, steps=1000, rate=0.01, anneal=False),
        as_published=True,
    ),
}
