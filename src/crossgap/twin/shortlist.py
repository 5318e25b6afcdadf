"""Which further effects are worth a full trial, judged to first order."""

from collections.abc import Collection, Sequence

import numpy as np

from crossgap.sim.effects.motor import push_features
from crossgap.twin.refining import LEAST_GAIN, solve
from crossgap.twin.scoring import Scorer, Slopes, Trial
from crossgap.twin.terms import KINDS, PUSH, Term

MOST_PUSHES = 24
# If a bias of a whole spread moves predictions by less than this many times the model's error,
# the physics does not depend on that reading, and any bias found would be invented.
OBSERVABLE = 8.0
FEW_SENSORS = 12
MOST_VALUES = 64_000_000  # of all the probes that are judged in full
FEWEST_PROBES, SCREENED_ROWS = 32, 128

# Terms to add, each with a first guess at all the values.
Starts = list[tuple[Term, dict[Term, float]]]


def shortlist(
    scorer: Scorer, trial: Trial, slopes: Slopes, count: int, barred: Collection[Term]
) -> Starts:
    """The most promising additions."""
    held = [term for term in trial.values if KINDS[term.kind].nudge]
    probes = [
        (term, size)
        for term in scorer.scales.named_terms() + _pushes(scorer, trial, slopes)
        if term not in held and term not in barred
        for size in _probes(scorer, term)
    ]
    probes = [
        (term, size)
        for term, size in _screened(scorer, trial, slopes, probes)
        if observable(scorer, trial, slopes, term)
    ]
    changes = scorer.changes(trial, slopes, [(t, KINDS[t.kind].nudge) for t in held] + probes)
    changes = trial.white.beyond_memory(changes)
    old, new = np.split(changes.reshape(len(changes), -1), [len(held)])
    innovation = trial.white.innovation.ravel()
    overlap = (new @ old.T).astype(float)
    traded = solve((old @ old.T).astype(float), overlap)
    gradient = new @ innovation - traded @ (old @ innovation)
    whole = np.einsum("pr,pr->p", new, new)
    curvature = np.maximum(whole - (traded * overlap).sum(axis=1), 1e-4 * whole) + 1e-9
    best: dict[Term, tuple[float, dict[Term, float]]] = {}
    for (term, size), slope, bend, trade in zip(probes, gradient, curvature, traded, strict=True):
        kind = KINDS[term.kind]
        low, high = (0.6 * size, 1.3 * size) if kind.probes else (kind.low, kind.high)
        value = float(np.clip(-slope / bend, low, high)) if kind.nudge else size
        gain = -kind.prior * (slope * value + bend * value**2 / 2)
        if gain > best.get(term, (LEAST_GAIN * len(scorer.segments.unit) / 10,))[0]:
            moved = {t: trial.values[t] - value * x for t, x in zip(held, trade, strict=True)}
            best[term] = gain, trial.values | moved | {term: trial.values.get(term, 0) + value}
    return [(term, best[term][1]) for term in sorted(best, key=lambda term: -best[term][0])[:count]]


def _screened(
    scorer: Scorer, trial: Trial, slopes: Slopes, probes: list[tuple[Term, float]]
) -> list[tuple[Term, float]]:
    """Of a wide robot's many probes, the best by their exact slope and a rough curvature."""
    if len(probes) <= (room := max(MOST_VALUES // trial.misses.size, FEWEST_PROBES)):
        return probes
    gradient, scored = trial.white.gradient(scorer.segments), np.argwhere(scorer.segments.scored)
    some, gains = tuple(scored[:: 1 + len(scored) // SCREENED_ROWS].T), []
    for (term, _), change in zip(probes, scorer.moves(trial, slopes, probes), strict=True):
        slope, kind = float(np.vdot(change, gradient)), KINDS[term.kind]
        # An effect that acts on few rows may have missed the sample, and is then kept.
        bend = float(((change[some] @ trial.white.mixing) ** 2).sum()) + 1e-9
        helps = slope < 0 or kind.low < 0
        gains.append(helps * kind.prior * slope**2 / bend)
    return [probes[index] for index in np.sort(np.argsort(gains)[-room:])]


def slow_sensors(scorer: Scorer, trial: Trial, barred: Collection[Term]) -> Starts:
    """A filter also changes the noise's colour, which first order cannot foresee. Where there are
    few sensors, each gets a full trial."""
    terms = [Term("sensor_lag", (one,)) for one in scorer.model.dynamics.sensors]
    untried = [term for term in terms if term not in trial.values and term not in barred]
    return [(term, trial.values | {term: 1.0}) for term in untried if len(terms) <= FEW_SENSORS]


def _probes(scorer: Scorer, term: Term) -> Sequence[float]:
    kind = KINDS[term.kind]
    one_of_many = term.kind.startswith("action") and len(term.channels) < len(
        scorer.scales.half_range
    )
    return kind.probes[1:3] if one_of_many else kind.probes or (kind.nudge,)


def _pushes(scorer: Scorer, trial: Trial, slopes: Slopes) -> list[Term]:
    """Of all pairs of a feature and an action, those that move most with the innovations."""
    segments, readings = scorer.segments, len(scorer.scales.spread)
    usable = np.flatnonzero(np.tile(scorer.scales.sensors, 2))
    features = push_features(trial.obs, trial.settings.push_width)[segments.scored][:, usable]
    levers = slopes[readings : readings + segments.act.shape[2], segments.scored]
    pulls = ((levers @ trial.white.mixing) * trial.white.innovation).sum(axis=2)
    norms = np.outer(np.linalg.norm(features, axis=0), np.linalg.norm(pulls, axis=1))
    fits = np.abs(features.T @ pulls.T) / (norms + 1e-30)
    pairs = np.unravel_index(np.argsort(-fits, axis=None)[:MOST_PUSHES], fits.shape)
    return [Term(PUSH, (int(usable[f]), int(a))) for f, a in zip(*pairs, strict=True)]


def observable(scorer: Scorer, trial: Trial, slopes: Slopes, term: Term) -> bool:
    if term.kind != "sensor_bias":
        return True
    (channel,) = term.channels
    moved = np.full(trial.misses.shape[:2], scorer.scales.spread[channel])
    change = scorer.of_reading(trial, slopes, channel, moved)[scorer.segments.scored]
    return bool(np.median(np.abs(change), axis=0).max() > OBSERVABLE)
