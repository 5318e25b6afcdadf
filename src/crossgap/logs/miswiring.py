"""Search for the rewiring that makes real logs behave like the simulator's.

Sizes alone cannot tell a wrong unit from an honest gap. A rewiring is believed when it restores
the way channels drive each other, or, where there is no such evidence, when it makes a moving
channel match the simulated one in several respects at once.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from crossgap.logs.relations import DELAYS, Relations, Table, Windows
from crossgap.logs.shapes import Shape

DEGREES, MILLI = 180 / np.pi, 1000.0

_FEWEST_WINDOWS = 40
_MOST_SWAPPED = 32
_MOST_STEPS = 12
_SMALLEST_MOTION = 0.02  # in radians or metres; below it a channel may be nearly constant
_FLOOR = 0.01  # errors below this are all equally good


@dataclass(frozen=True)
class Mistake:
    """Multiply `channels` by `factor` or, with no factor, reverse their order."""

    channels: tuple[int, ...]
    factor: float | None = None


def rewiring(mistakes: Sequence[Mistake], count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each channel, the logged channel that belongs there and the factor that it needs."""
    source, scale = np.arange(count), np.ones(count)
    for mistake in mistakes:
        these = list(mistake.channels)
        if mistake.factor is None:
            source[these], scale[these] = source[these[::-1]], scale[these[::-1]]
        else:
            scale[these] *= mistake.factor
    return source, scale


class Search:
    def __init__(
        self,
        real: Sequence[Table],
        sim: Sequence[Table],
        readings: int,
        units: Sequence[str],
    ) -> None:
        self._count, self._readings, self._units = sim[0].shape[1], readings, units
        self._channels = range(self._count)
        self._real, self._sim = Shape(real), Shape(sim)
        self._windows, simulated = Windows(real, readings), Windows(sim, readings)
        enough = len(self._windows) >= _FEWEST_WINDOWS and len(simulated) >= 4 * self._count + 80
        relations = Relations(simulated) if enough else None
        self._joints = simulated.rates()[:_MOST_SWAPPED] if enough else []
        self._relations = relations if relations and len(relations.judged) else None

    def mistakes(self) -> list[Mistake]:
        return (self._relations and self._from_relations()) or self._from_shapes()

    def rivals(self, found: Sequence[Mistake]) -> list[tuple[int, int]]:
        """Flipped channels whose rate, or integral, could as well be the flipped one."""
        rivals = []
        for joint in self._joints:
            for blamed, other in (joint, joint[::-1]):
                if Mistake((blamed,), -1.0) in found:
                    instead = [*found, Mistake(joint, -1.0)]
                    if np.all(self._errors(instead) < 1.5 * self._errors(found) + _FLOOR):
                        rivals.append((blamed, other))
        return rivals

    def _errors(
        self, mistakes: Sequence[Mistake], delays: Sequence[int] = (0,), muted: Sequence[int] = ()
    ) -> Float[np.ndarray, " judged"]:
        if self._relations is None:
            return np.zeros(0)
        wiring = rewiring(mistakes, self._count)
        errors = [self._relations.mismatch(self._windows, *wiring, d, muted) for d in delays]
        return min(errors, key=np.sum)

    def _distance(self, mistakes: Sequence[Mistake]) -> Float[np.ndarray, " channels"]:
        """From 0, where a channel's two distributions are the same, to about 1."""
        source, scale = rewiring(mistakes, self._count)
        real, sim = np.sort(self._real.quantiles[source] * scale[:, None]), self._sim.quantiles
        return abs(real - sim).mean(axis=1) / (
            abs(real).mean(axis=1) + abs(sim).mean(axis=1) + 1e-30
        )

    def _candidates(self, found: Sequence[Mistake]) -> Iterator[Mistake]:
        source, scale = rewiring(found, self._count)
        with np.errstate(all="ignore"):
            ratios = [
                getattr(self._real, figure)[source] * abs(scale) / getattr(self._sim, figure)
                for figure in ("spread", "size")
            ]
        # An honest gap may come on top of a wrong unit, and 1000 leaves more room for one.
        for factor, room, units in ((DEGREES, 4, ("rad", "deg", "°")), (MILLI, 30, ("",))):
            for up in (factor, 1 / factor):
                fitting = tuple(
                    index
                    for index in self._channels
                    if any(1 / 4 < ratio[index] / up < room for ratio in ratios)
                    and self._units[index].startswith(units if self._units[index] else "")
                )
                # A unit is often wrong in a whole message at once.
                yield from [Mistake(fitting, 1 / up)] * (len(fitting) > 1)
                yield from (Mistake((index,), 1 / up) for index in fitting)
        yield from (Mistake((index,), -1.0) for index in self._channels)
        for is_action in (False, True):
            side = [index for index in self._channels if (index >= self._readings) == is_action]
            yield from map(Mistake, itertools.combinations(self._suspects(side, found), 2))

        # A joint's angle and its speed go wrong together.
        yield from (Mistake(joint, -1.0) for joint in self._joints)
        for first, second in itertools.combinations(self._joints, 2):
            if len({*first, *second}) == 4:
                yield Mistake((*first, *second[::-1]))

    def _suspects(self, channels: list[int], found: Sequence[Mistake]) -> list[int]:
        if len(channels) <= _MOST_SWAPPED:
            return channels
        oddness = self._distance(found)
        if self._relations:
            oddness[self._relations.judged] += self._errors(found)
        return sorted(sorted(channels, key=lambda index: -oddness[index])[:_MOST_SWAPPED])

    def _from_relations(self) -> list[Mistake]:
        def cost(mistakes: Sequence[Mistake]) -> float:
            # Distributions only break ties, as between a position's sign and its speed's.
            fit = np.log(self._errors(mistakes) + _FLOOR).sum()
            moved = sum(len(one.channels) for one in mistakes if one.factor in (None, -1))
            return float(fit + 0.3 * self._distance(mistakes).sum() + 0.1 * moved)

        found: list[Mistake] = []
        while len(found) < _MOST_STEPS and self._errors(found).max() > 4 * _FLOOR:
            best = min(self._candidates(found), key=lambda m: cost([*found, m]), default=None)
            if best is None or cost([*found, best]) > cost(found) - 0.02:
                break
            found.append(best)
        while unproven := [one for one in found if not self._is_proven(one, found)]:
            found.remove(unproven[-1])
        return found

    def _is_proven(self, mistake: Mistake, found: Sequence[Mistake]) -> bool:
        """It must do far better than any delay, and than ignoring its channels would."""
        assert self._relations
        after = self._errors(found, DELAYS)
        others = [other for other in found if other is not mistake]
        before = self._errors(others, DELAYS)
        own = np.isin(self._relations.judged, mistake.channels)
        ignored = self._errors(found, DELAYS, mistake.channels)
        rival = np.where(own, before, np.minimum(before, ignored))
        restored = (after < 0.3) & (before > 4 * after + 0.04) & (rival > 1.5 * after + 0.005)
        if mistake.factor == -1:  # gains of 2 or 3 leave an error, but never reverse a relation
            restored |= (before > 1.5) & (after < 0.5)
        sound = np.all(after[own] < 0.7) or restored[own].any()
        if not restored[own].any():
            # Others' relations are weak evidence: its own values must not speak against it.
            sound &= np.all(self._distance(found) < self._distance(others) + 0.15)
        return bool(restored.any() and sound and np.all(after < before + 0.1))

    def _from_shapes(self) -> list[Mistake]:
        found: list[Mistake] = []
        before, errors = self._distance([]), self._errors([], DELAYS)
        single = [one for one in self._candidates([]) if len(one.channels) == 1 + (not one.factor)]
        for mistake in sorted(single, key=lambda one: self._distance([one]).sum()):
            taken = {channel for one in found for channel in one.channels}
            if taken.isdisjoint(mistake.channels) and self._looks_right(mistake, before):
                found.append(mistake)
        rescaled = [one for one in found if one.factor and one.factor > 0]
        after = self._errors(found, DELAYS)
        if np.any(after > errors + 0.1):
            # A relation that an honest gap has already broken cannot clear a factor of 1000.
            return [one for one in found if one.factor in (MILLI, 1 / MILLI)]
        # A robot can honestly move the other way, or sit elsewhere, so more must agree.
        others_agree = np.median(self._distance(found)) < 0.35
        return found if others_agree and np.all(after < 1.3) and len(found) < 4 else rescaled

    def _looks_right(self, mistake: Mistake, before: Float[np.ndarray, " channels"]) -> bool:
        real, sim, these = self._real, self._sim, list(mistake.channels)
        after, factor = self._distance([mistake])[these], mistake.factor or 1.0
        logged = these if mistake.factor else these[::-1]
        with np.errstate(all="ignore"):
            motion = real.motion[logged] * abs(factor) / sim.motion[these]
        alike = real.moves[logged] & sim.moves[these] & (motion > 1 / 4) & (motion < 4)
        if abs(factor) == 1:
            one_sided = abs(sim.mean[these]) > 0.7 * sim.spread[these]
            closer = (before[these] > 0.6) & (after < 0.4 * before[these])
            return bool(np.all(alike & closer) and one_sided.any())
        index = these[0]
        swings = factor < 1 and sim.motion[index] > 2.5 * _SMALLEST_MOTION
        if swings and factor == 1 / MILLI and motion[0] > 1 / 4:
            return bool(real.roughness[index] < 2 * sim.roughness[index] + 0.3)
        if factor == MILLI and alike[0] and sim.motion[index] > 2.5 * _SMALLEST_MOTION:
            # Smooth, yet a thousandth of the size, on a robot that is not at rest.
            return bool(np.mean(real.moves & (real.motion > sim.motion / 10)) > 1 / 3)
        small = sim if factor < 1 else real
        anchored = abs(sim.mean[index]) > sim.spread[index] and after[0] < 0.15
        if anchored and small.size[index] > _SMALLEST_MOTION:
            return bool(alike[0] or (after[0] < 0.05 and sim.spread[index] < 0.2 * sim.size[index]))
        as_smooth = real.roughness[index] < 2 * sim.roughness[index] + 0.02
        return bool(alike[0] and as_smooth and swings and after[0] < 0.45)
