"""The twins that the logs allow."""

from collections.abc import Sequence

import numpy as np

from crossgap.sim.effects.affected import Draw
from crossgap.sim.effects.settings import Settings
from crossgap.twin.fitting import Twin
from crossgap.twin.terms import Values

WIDENED = 1.5  # times each standard error
# For teaching, since no twin is exact: in steps, and as shares of a gain, of half an action's range
# and of a reading's spread.
DELAY_PLAY, GAIN_PLAY, PUSH_PLAY, NOISE_PLAY = 0.1, 0.04, 0.05, 0.01
# For PPO, which would exploit whatever the twin has wrong. The motors' are shares of a gain and of
# half an action's range, and the sensors' of a gain and of a spread.
ROUGH = {"action_gain": 0.08, "action_offset": 0.05, "sensor_gain": 0.04, "sensor_bias": 0.15}
ROUGH_PUSH = 0.15
OTHER_POSE = 0.25  # the odds that runs which start a little off do so in truth


def explanations(twin: Twin, has_reward: bool) -> list[Values]:
    """The fit, then each rival to it. Effects that may only imitate other physics are left out
    where no reward could show the harm that they do."""
    if twin.plain is not None and not has_reward:
        return [twin.plain]
    others = (one for one in (twin.plain, twin.other_pose) if one is not None)
    return [twin.after.values, *(rival.values for rival in twin.rivals), *others]


def _odds(twin: Twin, values: Values) -> float:
    if values in (twin.after.values, twin.plain):
        return 1
    return OTHER_POSE if values == twin.other_pose else 1 / len(twin.rivals)


def drawing(twin: Twin, among: Sequence[Values], play: bool) -> Draw:
    odds = np.array([_odds(twin, one) for one in among])
    scales, noise = twin.scorer.scales, twin.noise
    root = np.linalg.cholesky(twin.covariance) if twin.terms else twin.covariance
    spread, actions = scales.spread * scales.sensors, len(scales.half_range)

    def draw(rng: np.random.Generator) -> Settings:
        values = among[rng.choice(len(among), p=odds / odds.sum())]
        moved = dict(zip(twin.terms, WIDENED * root @ rng.standard_normal(len(root)), strict=True))
        fitted = scales.settings({t: value + moved.get(t, 0) for t, value in values.items()})
        loudness, (pushed, jittered) = rng.uniform(0.8, 1.2 + 0.3 * play), play * rng.random(2)
        later, *stronger = play * rng.standard_normal(1 + actions)
        return fitted.changed(
            action_delay=np.maximum(fitted.action_delay + DELAY_PLAY * later, 0),
            action_gain=(1 + fitted.action_gain) * np.exp(GAIN_PLAY * np.array(stronger)) - 1,
            push_noise=np.hypot(noise.push_noise, pushed * PUSH_PLAY * scales.half_range),
            sensor_bias=fitted.sensor_bias + noise.sensor_bias,
            sensor_noise=np.hypot(loudness * noise.sensor_noise, jittered * NOISE_PLAY * spread),
            sensor_drift=np.hypot(loudness * noise.sensor_drift, np.minimum(twin.stray, spread)),
            drift_memory=noise.drift_memory,
            sensor_hum=loudness * noise.sensor_hum,
            hum_cycles=noise.hum_cycles,
            sensor_quantisation=noise.sensor_quantisation,
            sensor_dropout=noise.sensor_dropout,
        )

    return draw


def roughened(twin: Twin, draw: Draw) -> Draw:
    """With errors that no fit can rule out, so that a gait cannot depend on their absence."""
    scales = twin.scorer.scales

    def rough(rng: np.random.Generator) -> Settings:
        drawn, strength = draw(rng), rng.random() ** 0.5
        sizes = {
            "push_noise": np.hypot(drawn.push_noise, strength * ROUGH_PUSH * scales.half_range)
        }
        for kind, size in ROUGH.items():
            unit = scales.unit(kind) * (scales.sensors if kind.startswith("sensor") else 1)
            sizes[kind] = getattr(drawn, kind) + strength * size * rng.normal(0, unit)
        return drawn.changed(**sizes)

    return rough
