"""Which channels show a gap that a translator should treat."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from crossgap.logs.windows import Windows

PerChannel = Float[np.ndarray, " obs"]

ROUGHER = 2.0  # times the simulator's figure
NEGLIGIBLE = 1e-3  # of a channel's spread: the rounding of a log file stays below it
LEVEL_GAP = 0.1  # of a channel's spread
STAGES = 12
# Runs repeat a routine if the stage of the run explains this share of a typical channel's variance.
ROUTINE_SHARE = 0.25


class Gap(NamedTuple):
    """`centre` and `spread` pool both domains: a channel may hardly move in the simulator."""

    channels: Bool[np.ndarray, " obs"]
    routine: bool  # the same stage of a run means the same state, so levels can be compared
    noise: PerChannel  # the white noise that the real readings have beyond the simulator's
    centre: PerChannel
    spread: PerChannel


def measure_gap(sim: Windows, real: Windows, exact: Bool[np.ndarray, " obs"], driven: bool) -> Gap:
    """Compare the domains. If the policy may have `driven` the runs, it moves their levels too."""
    pooled = np.concatenate([sim.obs, real.obs]).astype(float)
    centre, spread = pooled.mean(axis=(0, 1)), pooled.std(axis=(0, 1))
    moves = spread > 1e-6 * np.abs(centre)
    spread = np.where(moves, spread, 1)
    sim, real = (side._replace(obs=(side.obs - centre) / spread) for side in (sim, real))
    sensors = moves & ~exact

    rough_sim, rough_real = _roughness(sim), _roughness(real)
    surprise_sim, surprise_real = _surprise(sim, real)
    # Rough commands make rough readings too, but a model with the actions expects those.
    noisy = (rough_real > ROUGHER * rough_sim + NEGLIGIBLE) & (
        surprise_real > ROUGHER * surprise_sim + NEGLIGIBLE
    )
    (level_sim, share_sim), (level_real, share_real) = _by_stage(sim), _by_stage(real)
    routine = bool(
        not driven
        and sensors.any()
        and min(np.median(share_sim[sensors]), np.median(share_real[sensors])) > ROUTINE_SHARE
    )
    shifted = routine & (np.sqrt(((level_sim - level_real) ** 2).mean(axis=0)) > LEVEL_GAP)
    noise = np.sqrt(np.where(noisy & sensors, rough_real**2 - rough_sim**2, 0)) * spread
    return Gap(
        sensors & (noisy | shifted),
        routine,
        noise,
        centre.astype(np.float32),
        spread.astype(np.float32),
    )


def _typical(residuals: Float[np.ndarray, "windows steps obs"]) -> PerChannel:
    """The root mean square in the median window."""
    return np.median(np.sqrt((residuals**2).mean(axis=1)), axis=0)


def _roughness(windows: Windows) -> PerChannel:
    """White noise of deviation 1 has third differences of variance 20."""
    return _typical(np.diff(windows.obs, n=3, axis=1)) / np.sqrt(20)


def _surprise(sim: Windows, real: Windows) -> tuple[PerChannel, PerChannel]:
    """Each domain's errors under a linear one-step model of the simulator."""
    with_actions = sim.act is not None and real.act is not None

    def past(windows: Windows) -> Float[np.ndarray, "windows steps terms"]:
        known = np.concatenate([windows.obs, windows.act], axis=2) if with_actions else windows.obs  # type: ignore[arg-type]
        return np.concatenate(
            [known[:, 1:-1], known[:, :-2], np.ones_like(known[:, 2:, :1])], axis=2
        )

    terms = past(sim).reshape(-1, past(sim).shape[2])
    moments = terms.T @ terms
    moments += np.diag(1e-9 * np.diag(moments) + 1e-12)
    model = np.linalg.solve(moments, terms.T @ sim.obs[:, 2:].reshape(len(terms), -1))
    sim_errors, real_errors = (side.obs[:, 2:] - past(side) @ model for side in (sim, real))
    return _typical(sim_errors), _typical(real_errors)


def _by_stage(windows: Windows) -> tuple[Float[np.ndarray, "stages obs"], PerChannel]:
    """The mean reading at each stage of a run, and the share of the variance that it explains."""
    groups = np.array_split(windows.obs[np.argsort(windows.stage)], STAGES)
    levels = np.stack([group.mean(axis=(0, 1)) for group in groups])
    return levels, levels.var(axis=0) / (windows.obs.var(axis=(0, 1)) + 1e-12)
