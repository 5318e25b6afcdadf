"""Score a candidate gap by undoing it on the logs, and predicting them with the simulator."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from crossgap.channels import Spec
from crossgap.sim.effects.motor import Motor, at_rest, push_features
from crossgap.sim.effects.sensor import undone
from crossgap.sim.effects.settings import Settings
from crossgap.twin.dynamics import Model, input_rows
from crossgap.twin.segments import Segments
from crossgap.twin.terms import KINDS, PARAMETER, PUSH, Scales, Term, Values, limited
from crossgap.twin.whitening import Misses, Whitened, whiten

Slopes = Float[np.ndarray, "inputs segments steps sensors"]


class Trial(NamedTuple):
    values: dict[Term, float]
    settings: Settings
    obs: Float[np.ndarray, "segments steps obs"]  # with the sensors' effects undone
    output: Float[np.ndarray, "segments steps act"]  # of the motor
    pushed: Float[np.ndarray, "segments steps act"]
    rows: Float[np.ndarray, "rows inputs"]
    misses: Misses
    white: Whitened

    @property
    def loss(self) -> float:
        return float(self.white.loss.mean())


class Scorer:
    """`parameters` are each segment's own, for simulated logs; real ones have them fitted."""

    def __init__(
        self,
        model: Model,
        segments: Segments,
        scales: Scales,
        spec: Spec,
        parameters: Float[np.ndarray, "segments parameters"] | None = None,
    ) -> None:
        self.model, self.segments, self.scales, self.spec = model, segments, scales, spec
        self._parameters = parameters
        self._sensors = np.flatnonzero(scales.sensors)
        self._motors: dict[bytes, np.ndarray] = {}

    def trial(self, values: Values, near: Trial | None = None) -> Trial:
        values = limited(values)
        settings = self.scales.settings(values)
        obs, output = undone(settings, self.segments.obs), self._motor(settings)
        pushed = push_features(obs, settings.push_width) @ settings.push
        steps = np.concatenate([obs, self._clipped(output + pushed)], axis=2)
        rows = input_rows(steps, self.scales.physics(values), self.model.dynamics.depth)
        if self._parameters is not None and self.scales.parameters:
            rows[..., -self.scales.parameters :] += self._parameters[:, None]
        rows = rows.reshape(-1, rows.shape[2])
        following = np.roll(obs[..., self._sensors], -1, axis=1)
        misses = (following - self.model.predict(rows).reshape(following.shape)) * self._per(
            settings
        )
        white = whiten(misses, self.segments, near and near.white.weight)
        return Trial(values, settings, obs, output, pushed, rows, misses, white)

    def typical_miss(self, trial: Trial) -> Float[np.ndarray, " sensors"]:
        return np.sqrt((trial.misses[self.segments.scored] ** 2).mean(axis=0)) * self.model.error

    def slopes(self, trial: Trial) -> Slopes:
        slopes = self.model.slopes(trial.rows) * self._per(trial.settings).astype(np.float32)
        return slopes.reshape(-1, *trial.misses.shape)

    def changes(
        self, trial: Trial, slopes: Slopes, probes: Sequence[tuple[Term, float]]
    ) -> Float[np.ndarray, "probes rows sensors"]:
        """To first order, what each term does to the innovations, per unit of its value."""
        return trial.white.apply(self.moves(trial, slopes, probes), len(probes), self.segments)

    def moves(
        self, trial: Trial, slopes: Slopes, probes: Sequence[tuple[Term, float]]
    ) -> Iterator[Misses]:
        """What each does to the misses."""
        varied: dict[tuple[str, float], tuple[np.ndarray, np.ndarray]] = {}
        free = self._clipped(trial.output + trial.pushed) == trial.output + trial.pushed
        features = push_features(trial.obs, trial.settings.push_width)
        for (kind, channels), size in probes:
            if kind == PARAMETER:
                yield -slopes[channels[0] - self.scales.parameters]
                continue
            if kind == PUSH:
                feature, action = channels
                moved = features[..., feature] * free[..., action]
                yield self.of_action(slopes, action, moved * self.scales.unit(PUSH)[channels])
                continue
            if (kind, size) not in varied:
                varied[kind, size] = self._varied(trial, kind, size)
            (moved, rescaled), change = varied[kind, size], np.zeros_like(slopes[0])
            for channel in channels:
                if kind.startswith("action"):
                    change += self.of_action(slopes, channel, moved[..., channel])
                else:
                    change += self.of_reading(trial, slopes, channel, moved[..., channel])
                    own = np.searchsorted(self._sensors, channel)
                    change[..., own] += rescaled[own] * trial.misses[..., own]
            yield change

    def of_action(
        self, slopes: Slopes, action: int, moved: Float[np.ndarray, "segments steps"]
    ) -> Misses:
        """What moving one action does to the misses."""
        return self._through(slopes, len(self.spec.obs) + action, moved)

    def of_reading(
        self, trial: Trial, slopes: Slopes, channel: int, moved: Float[np.ndarray, "segments steps"]
    ) -> Misses:
        """What moving one reading does to the misses."""
        change, own = self._through(slopes, channel, moved), np.searchsorted(self._sensors, channel)
        change[:, :-1, own] += moved[:, 1:] * self._per(trial.settings)[own]
        return change

    def _through(
        self, slopes: Slopes, column: int, moved: Float[np.ndarray, "segments steps"]
    ) -> Misses:
        against = -moved[..., None].astype(np.float32)
        change = slopes[column] * against
        for lag in range(1, self.model.dynamics.depth):
            older = column + lag * (len(self.spec.obs) + len(self.spec.act))
            change[:, lag:] += slopes[older, :, lag:] * against[:, :-lag]
        return change

    def _varied(self, trial: Trial, kind: str, size: float) -> tuple[np.ndarray, np.ndarray]:
        """Every channel at once, since none of them affects another."""
        more = getattr(trial.settings, kind) + size * self.scales.unit(kind)
        settings = trial.settings.changed(**{kind: more})
        if kind.startswith("action"):
            after, before = (
                self._clipped(output + trial.pushed)
                for output in (self._motor(settings), trial.output)
            )
        else:
            after, before = undone(settings, self.segments.obs), trial.obs
        return (after - before) / size, (self._per(settings) / self._per(trial.settings) - 1) / size

    def _per(self, settings: Settings) -> Float[np.ndarray, " sensors"]:
        """Misses count as the log has them, or shrinking a channel would look like a gain."""
        logged = (1 + settings.sensor_gain) / (1 + settings.sensor_lag)
        return logged[self._sensors] / self.model.error

    def _clipped(self, action: np.ndarray) -> np.ndarray:
        return np.clip(action, self.spec.low, self.spec.high)

    def _motor(self, settings: Settings) -> Float[np.ndarray, "segments steps act"]:
        key = b"".join(getattr(settings, k).tobytes() for k in KINDS if k.startswith("action"))
        if key not in self._motors:
            commands = self._clipped(self.segments.act)
            motor = Motor(len(commands), at_rest(self.spec))
            motor.start(np.ones(len(commands), bool), settings)
            self._motors = dict(list(self._motors.items())[-40:])
            self._motors[key] = np.stack([motor(now) for now in commands.swapaxes(0, 1)], axis=1)
        return self._motors[key]
