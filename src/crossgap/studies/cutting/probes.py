"""Measurements inside the translator: the encoder's sizes, and the paper's Figures 3 to 5."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.manifold import TSNE

from crossgap.logs.windows import sample_windows
from crossgap.studies.cutting.inputs import Inputs
from crossgap.studies.cutting.plan import MAIN, Recipe
from crossgap.studies.cutting.students import folder_of
from crossgap.translate import encoder_file
from crossgap.translate.course import WINDOWS, prepared_course
from crossgap.translate.pairing import PAIRINGS, cosine_similarity
from crossgap.translate.style import PRESETS
from crossgap.translate.stylise import CHUNK, stylise
from crossgap.translate.vae import PAPER_SIZE, train_vae

RATIOS = (2e-5, 2e-4, 2e-3, 2e-2, 0.2, 2.0, 20.0)
BATCHES, CONVERGING = 5, 256
SWEEP_STEPS = 100  # at the default's rate, these reach the loss of the paper's 1000


def sizes(inputs: Inputs, _: Path) -> list[dict[str, float]]:
    """Each window length at the paper's latent size, and each latent size at its window length."""
    plan, problem, paper = inputs.plan, inputs.problem(), PRESETS["paper"]
    pairs = [(one, PAPER_SIZE.latent) for one in plan.windows]
    pairs += [(paper.window, one) for one in plan.latents]
    pooled = np.concatenate([episode.obs for episode in (*problem.sim, *problem.real)])
    centre, spread, found = pooled.mean(axis=0), pooled.std(axis=0), []
    content = inputs.content()
    for window, latent in dict.fromkeys(pairs):
        rng = np.random.default_rng(inputs.seed)
        taught, unseen, real = (
            (sample_windows(side, window, WINDOWS, rng).obs - centre) / spread
            for side in (problem.sim, content, problem.real)
        )
        vae = train_vae(taught, plan.translator(MAIN["style"]).size._replace(latent=latent), rng)
        encoder = vae.encoder(taught)
        # Batch normalisation expects the mix of windows that it learned from.
        rebuilt = vae.decode(encoder(np.concatenate([unseen[:128], taught])), window)[:128]  # type: ignore[arg-type]
        similarity = cosine_similarity(encoder.codes(unseen), encoder.codes(real))
        error = np.sqrt(np.mean((rebuilt - unseen[:128]) ** 2))
        measures = {"error": float(error), "similarity": float(similarity.max(axis=1).mean())}
        found.append({"window": window, "latent": latent, **measures})
    return found


def views(inputs: Inputs, _: Path) -> dict[str, Any]:
    """With the encoder and the settings of `style_paper`."""
    saved = folder_of(inputs, "style_paper") / encoder_file.FILE
    style = inputs.plan.translator(Recipe("style", "paper", {"encoder": saved}))
    problem, rng = inputs.problem(), np.random.default_rng(inputs.seed)
    course = prepared_course(problem, style, rng)
    assert course
    content, real = (
        course.windows(side, WINDOWS, rng) for side in (inputs.content(), problem.real)
    )
    objective = style.objective(course.domains, rng)
    pairs = style.pairs(objective.encoder, course.gap)
    start, aim = pairs.posed(content.obs, pairs.partners(content, real))

    steps = SWEEP_STEPS // inputs.plan.shorter
    quick, sweep = PRESETS["tuned"].optimisation._replace(steps=steps), []
    for ratio in RATIOS:
        weighted = objective._replace(content_weight=np.array(ratio, np.float32))
        batches = (slice(n * CHUNK, (n + 1) * CHUNK) for n in range(BATCHES))
        sweep.append(
            [stylise(weighted, start[b], aim[b], quick).losses[-1].tolist() for b in batches]
        )
    losses = stylise(objective, start[:CONVERGING], aim[:CONVERGING], style.optimisation).losses

    codes = [objective.encoder.codes(side.obs) for side in (content, real)]
    similarity = cosine_similarity(*codes)
    embedding = TSNE(metric="cosine", max_iter=500, random_state=inputs.seed)
    return {
        "sweep": sweep,
        "convergence": losses.tolist(),
        "points": embedding.fit_transform(np.concatenate(codes)).tolist(),
        "closest": [similarity.max(axis=axis).tolist() for axis in (1, 0)],
        "matches": {
            name: np.bincount(pair(similarity), minlength=WINDOWS).tolist()
            for name, pair in PAIRINGS.items()
        },
    }
