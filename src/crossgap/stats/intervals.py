"""95% confidence intervals."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return self.text("{:.4g}")

    def text(self, form: str) -> str:
        return f"{form} ({form} to {form})".format(*self)

    def brief(self, form: str = "{:.0%}") -> str:
        """The mean alone without an interval, as for a single seed. NaN is a share of nothing."""
        if math.isnan(self.mean):
            return "no gap"
        return self.text(form) if math.isfinite(self.low) else form.format(self.mean)


def mean_interval(values: ArrayLike) -> Interval:
    """Student's t interval. For paired trials, pass their differences."""
    values = np.asarray(values, float)
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return Interval(mean, -math.inf, math.inf)
    half = float(special.stdtrit(count - 1, 0.975) * values.std(ddof=1) / count**0.5)
    return Interval(mean, mean - half, mean + half)


def rate_interval(hits: int, trials: int) -> Interval:
    """Wilson's score interval."""
    rate, weight = hits / trials, float(special.ndtri(0.975)) ** 2 / trials
    centre = (rate + weight / 2) / (1 + weight)
    half = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return Interval(rate, max(centre - half, 0.0), min(centre + half, 1.0))
