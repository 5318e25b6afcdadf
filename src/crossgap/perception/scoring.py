"""Predictions against labels: errors, a constant offset apart from scatter, and flags."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from crossgap.perception.model import SURE, Description
from crossgap.perception.scene import POSITION
from crossgap.stats.intervals import mean_interval, rate_interval

Values = Float[np.ndarray, "images targets"]
Which = Bool[np.ndarray, " images"]


@dataclass(frozen=True, eq=False)
class Scores:
    description: Description
    predicted: Values
    confidence: Float[np.ndarray, " images"]
    labels: Values  # NaN where the object is absent
    partly: Which  # hidden or cut off, so that neither an answer nor a flag is wrong

    @property
    def absent(self) -> Which:
        return np.isnan(self.labels).any(axis=1)

    @property
    def visible(self) -> Which:
        return ~self.absent & ~self.partly

    @property
    def flagged(self) -> Which:
        return ~(self.confidence >= SURE)

    @property
    def answered(self) -> Which:
        """The images that errors are measured on."""
        return self.visible & ~self.flagged

    @property
    def errors(self) -> Values:
        """Signed, and the short way round for angles."""
        errors, periods = self.predicted - self.labels, np.array(self.description.periods)
        return errors - periods * np.round(errors / np.where(periods > 0, periods, np.inf))

    @property
    def positions(self) -> list[int]:
        return [index for index, name in enumerate(self.description.targets) if name in POSITION]

    @property
    def distances(self) -> Float[np.ndarray, " images"]:
        return np.linalg.norm(self.errors[:, self.positions], axis=1)

    @property
    def badness(self) -> Float[np.ndarray, " images"]:
        """The distance, or without a position the largest error of a target."""
        return self.distances if self.positions else np.abs(self.errors).max(axis=1)

    def figures(self) -> dict[str, Any]:
        errors, distances = self.errors[self.answered], self.distances[self.answered]
        found: dict[str, Any] = {"images": len(self.labels), "answered": len(errors)}
        for name, which in (
            ("visible", self.visible),
            ("partly", self.partly),
            ("absent", self.absent),
        ):
            count, flagged = int(which.sum()), int(self.flagged[which].sum())
            share = rate_interval(flagged, count)._asdict() if count else None
            found[name] = {"images": count, "flagged": flagged, "share_flagged": share}
        if len(errors):
            guessed = self.labels[self.answered] - self.labels[self.answered].mean(axis=0)
            columns = zip(self.description.targets, errors.T, guessed.T, strict=True)
            found["targets"] = {
                name: _sizes(np.abs(one), one[:, None], np.abs(guess))
                for name, one, guess in columns
            }
            if self.positions:
                guess = np.linalg.norm(guessed[:, self.positions], axis=1)
                found["distance_m"] = _sizes(distances, errors[:, self.positions], guess)
        return found


def _sizes(
    sizes: np.ndarray, errors: Float[np.ndarray, "images axes"], guessed: np.ndarray
) -> dict[str, Any]:
    offset = errors.mean(axis=0)
    return {
        **mean_interval(sizes)._asdict(),
        "median": float(np.median(sizes)),
        "worst": float(sizes.max()),
        "offset": float(offset[0] if len(offset) == 1 else np.linalg.norm(offset)),
        "scatter": float(np.linalg.norm(errors - offset, axis=1).mean()),
        "always_the_mean": float(guessed.mean()),
    }
