"""Read the sensors' noise off the misses that remain once the other effects are undone.

Each source leaves its own pattern of correlation from step to step: a sensor's noise is taken back
at the next step, and a push on the robot stays.
"""

from typing import NamedTuple

import numpy as np
import scipy.signal
from jaxtyping import Bool, Float

from crossgap.sim.effects.affected import PUSH_MEMORY
from crossgap.sim.effects.sensor import undone
from crossgap.stats.shares import Shares
from crossgap.twin.scoring import Scorer, Slopes, Trial
from crossgap.twin.segments import Segments

PerReading = Float[np.ndarray, " obs"]

LAGS = 7
MEMORIES = (0.6, 0.8, 0.93)  # of the coloured noises that are tried
SLOW = (0.0, 0.7, 0.95)  # memories of misses that no sensor or motor accounts for
OUTLIER = 0.15  # rows with less than this share of the usual weight are left out
# Where two sources fit alike, the cheaper one is blamed.
WHITE_COST, PUSH_COST, COLOURED_COST, OTHER_COST = 0.0, 0.005, 0.015, 0.03
SLOWEST_HUM, HUM_PROMINENCE = 0.06, 8.0


class Noise(NamedTuple):
    """Variances in the logs' units; `hum` is an amplitude's square."""

    white: PerReading
    coloured: Float[np.ndarray, "memories obs"]
    hum: PerReading
    push: Float[np.ndarray, " act"]

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Of the sensors' noise, for runs of steps of readings. A hum counts as white."""
        sources = zip((0, *MEMORIES), (self.white + self.hum / 2, *self.coloured), strict=True)
        return np.sum([size**0.5 * _coloured(rng, shape, memory) for memory, size in sources], 0)


class NoiseFit(NamedTuple):
    noise: Noise
    without_each: list[Noise]  # a jackknife over the units
    hum_cycles: PerReading
    unexplained: Float[np.ndarray, " sensors"]  # the misses' deviation beyond the sensors' noise
    held_out: Float[np.ndarray, " sensors"]  # the same, on units that the noise was not fitted to
    whole: Float[np.ndarray, " sensors"]  # and with it


def fit_noise(scorer: Scorer, trial: Trial, slopes: Slopes, rng: np.random.Generator) -> NoiseFit:
    segments, sensors = scorer.segments, np.flatnonzero(scorer.scales.sensors)
    usual = segments.scored.copy()
    usual[segments.scored] = trial.white.weight > OUTLIER * np.median(trial.white.weight)
    cycles, peak = _hums(segments)
    turns = cycles * np.arange(usual.shape[1])[:, None] + rng.random((len(usual), 1, len(cycles)))
    draws = [_coloured(rng, trial.obs.shape, memory) for memory in (0, *MEMORIES)]
    draws.append(np.sin(2 * np.pi * turns) * (peak > 0))

    unbiased = trial.settings.changed(sensor_bias=0 * trial.settings.sensor_bias)
    patterns = [
        _correlations(scorer.of_reading(trial, slopes, channel, moved[..., channel]), usual)
        for moved in (undone(unbiased, draw) for draw in draws)
        for channel in sensors.tolist()
    ]
    gusts = _coloured(rng, segments.act.shape, PUSH_MEMORY)
    patterns += [
        _correlations(scorer.of_action(slopes, action, gusts[..., action]), usual)
        for action in range(gusts.shape[2])
    ]
    patterns += [np.outer(m ** np.arange(LAGS), own) for m in SLOW for own in np.eye(len(sensors))]
    costs = np.repeat(
        [WHITE_COST, *(COLOURED_COST for _ in MEMORIES), WHITE_COST, PUSH_COST, OTHER_COST],
        [len(sensors)] * len(draws) + [gusts.shape[2], len(SLOW) * len(sensors)],
    )
    whole = _correlations(trial.misses, usual)[0] + 1e-6
    table = (np.array(patterns) / whole).reshape(len(patterns), -1).T
    shares = Shares(table, costs)
    roughness, per_roughness = (
        _roughness(segments.obs, usual),
        [_roughness(d, usual) for d in draws],
    )

    def solved(rows: Bool[np.ndarray, "segments steps"]) -> tuple[Noise, np.ndarray]:
        sizes = shares((_correlations(trial.misses, rows) / whole).ravel())
        count = len(draws) * len(sensors)
        of_sensors = np.zeros((len(draws), len(cycles)))
        of_sensors[:, sensors] = sizes[:count].reshape(len(draws), -1)
        # The reading itself must show that hum, and be as rough as its noise would make it.
        of_sensors[-1] = np.where(of_sensors[-1] > peak / 2, np.minimum(of_sensors[-1], peak), 0)
        of_sensors *= np.minimum(roughness / ((of_sensors * per_roughness).sum(axis=0) + 1e-30), 1)
        explained = table[: len(sensors), :count] @ of_sensors[:, sensors].ravel()
        pushes = sizes[count : count + gusts.shape[2]]
        return Noise(of_sensors[0], of_sensors[1:-1], of_sensors[-1], pushes), explained

    noise, explained = solved(usual)
    unit = np.full(usual.shape, -1)
    unit[segments.scored] = segments.unit * min(segments.units, 10) // segments.units
    folds = [
        (usual & (unit == left), *solved(usual & (unit != left))) for left in range(unit.max() + 1)
    ]
    left_over = np.average(
        [_correlations(trial.misses, rows)[0] / whole - theirs for rows, _, theirs in folds],
        axis=0,
        weights=[rows.sum() for rows, _, _ in folds],
    )
    size = np.sqrt(whole) * scorer.model.error
    unexplained, held_out = (size * np.sqrt(np.clip(x, 0, 1)) for x in (1 - explained, left_over))
    return NoiseFit(noise, [other for _, other, _ in folds], cycles, unexplained, held_out, size)


def _coloured(rng: np.random.Generator, shape: tuple[int, ...], memory: float) -> np.ndarray:
    kicks = rng.standard_normal(shape)
    kicks[:, 1:] *= np.sqrt(1 - memory**2)
    return scipy.signal.lfilter([1], [1, -memory], kicks, axis=1)


def _correlations(
    misses: Float[np.ndarray, "segments steps sensors"], rows: Bool[np.ndarray, "segments steps"]
) -> Float[np.ndarray, "lags sensors"]:
    flat = np.pad(misses * rows[..., None], ((0, 0), (0, LAGS), (0, 0))).reshape(
        -1, misses.shape[2]
    )
    kept = np.pad(rows, ((0, 0), (0, LAGS))).ravel()
    return np.array(
        [
            np.einsum("rs,rs->s", flat[lag:], flat[: len(flat) - lag])
            / max(np.count_nonzero(kept[lag:] & kept[: len(flat) - lag]), 1)
            for lag in range(LAGS)
        ],
        float,
    )


def _roughness(
    readings: Float[np.ndarray, "segments steps obs"], rows: Bool[np.ndarray, "segments steps"]
) -> PerReading:
    """The mean square of second differences, which no noise on the reading can exceed."""
    inner = rows[:, 1:-1] & rows[:, :-2]
    return (np.diff(readings, 2, axis=1)[inner] ** 2).sum(axis=0) / max(inner.sum(), 1)


def _hums(segments: Segments) -> tuple[PerReading, PerReading]:
    """Each reading's sharpest spectral line: its cycles per step, and its amplitude's square."""
    width = segments.obs.shape[2]
    length = int(np.quantile(segments.known.sum(axis=1), 0.4))
    if length < 32:
        return np.zeros(width), np.zeros(width)
    runs = segments.obs[segments.known.sum(axis=1) >= length, :length]
    cycles, power = scipy.signal.periodogram(
        runs, window="hann", nfft=8 * length, detrend="linear", scaling="spectrum", axis=1
    )
    power = power.mean(axis=0)
    sides = [np.roll(power, 8 * bins, axis=0) for bins in (-4, -3, 3, 4)]
    prominence = power / (np.max(sides, axis=0) + 1e-30) * (cycles > SLOWEST_HUM)[:, None]
    line = (power * (prominence > HUM_PROMINENCE)).argmax(axis=0)
    found = prominence[line, np.arange(width)] > HUM_PROMINENCE
    return cycles[line] * found, 2 * power[line, np.arange(width)] * found
