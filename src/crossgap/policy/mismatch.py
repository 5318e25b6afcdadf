"""Why logged actions differ from the ones that a policy gives on the logged readings.

Each usual mistake is undone in turn. It is named only if undoing it removes most of the difference.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Float

from crossgap.policy.episodes import Rows
from crossgap.policy.normaliser import read_normaliser
from crossgap.policy.policy import Policy
from crossgap.policy.reorder import fit_order
from crossgap.policy.rewire import Sample, Wiring, best_columns, fit_scales, spread

AGREES = 0.01  # mean error, as a share of each logged action's standard deviation
_LEFT_OVER = 1 / 3  # of the error, at most, once a mistake is undone
_MAX_LAG = 5
_FEWEST_STEPS = 20  # fewer can be fitted by chance

Kind = Literal["clipped", "late", "action_scale", "action_order", "order", "normaliser", "scale"]


@dataclass(frozen=True)
class Cause:
    kind: Kind
    text: str
    error: float  # what is left once it is undone


def action_errors(actions: Rows, logged: Rows) -> Float[np.ndarray, " act"]:
    return np.abs(actions - logged).mean(axis=0) / spread(logged)


def explain(
    policy: Policy, obs: Sequence[Rows], logged: Sequence[Rows], sim: Rows | None = None
) -> Cause | None:
    """The simplest mistake that accounts for the logged actions. `sim` holds training readings."""
    if sum(map(len, obs)) < _FEWEST_STEPS:
        return None
    actions = policy.run(obs)
    errors = action_errors(np.concatenate(actions), np.concatenate(logged))
    best = None
    for cause in _candidates(policy, obs, actions, logged, sim):
        # A freer explanation always fits a little better, so it has to fit much better.
        if cause.error < (best.error / 2 if best else _LEFT_OVER * errors.mean()):
            best = cause
        if best and best.error < AGREES:
            break
    return best


def _candidates(
    policy: Policy,
    obs: Sequence[Rows],
    actions: Sequence[Rows],
    logged: Sequence[Rows],
    sim: Rows | None,
) -> Iterator[Cause]:
    yield from _on_the_way_out(policy.spec.act, actions, logged)
    readings, wanted = np.concatenate(obs), np.concatenate(logged)

    def error(wiring: Wiring) -> float:
        given = np.concatenate(policy.run([wiring(episode) for episode in obs]))
        columns = best_columns(given, wanted) if wiring.reordered else slice(None)
        return float(action_errors(given[:, columns], wanted).mean())

    sample = Sample(policy, obs, logged)
    plain = Wiring.straight(policy.obs_width)
    mean, deviation = read_normaliser(policy)
    starts = [plain]
    if np.isfinite(mean).any():
        undone = plain.rescaled(np.nan_to_num(deviation, nan=1), np.nan_to_num(mean))
        text = (
            "A normaliser is missing or doubled: the actions match once the graph's own is taken "
            "out. Either the logs hold readings that are normalised already, or the robot ran the "
            "network without its normaliser. Log raw readings, and give them to this graph."
        )
        yield Cause("normaliser", text, error(undone))
    else:
        typical = readings if sim is None else sim
        starts.append(plain.rescaled(1 / spread(typical), -typical.mean(axis=0) / spread(typical)))
    if sim is not None:
        mean, deviation = sim.mean(axis=0), spread(sim)

    order = fit_order(sample, mean, deviation)
    if order.reordered:
        given = np.concatenate(policy.run([order(episode) for episode in obs]))
        text = _describe_order(policy, order, best_columns(given, wanted))
        yield Cause("order", text, error(order))
    scales = fit_scales(sample, starts)
    # Free scales can mimic part of any other controller, so they must explain nearly everything.
    if (left := error(scales)) < 10 * AGREES:
        yield _describe_scales(policy.spec.obs, scales, readings, left, len(starts) > 1)


def _on_the_way_out(
    names: Sequence[str], actions: Sequence[Rows], logged: Sequence[Rows]
) -> Iterator[Cause]:
    given, wanted = np.concatenate(actions), np.concatenate(logged)

    def cause(kind: Kind, text: str, mended: Rows, target: Rows = wanted) -> Cause:
        return Cause(kind, text, float(action_errors(mended, target).mean()))

    # A log that never moves would be "explained" by clipping to it.
    if not np.ptp(wanted, axis=0).any():
        return
    yield cause(
        "clipped",
        "The logged actions are the policy's, clipped to narrower limits than it declares. "
        "Declare those limits, so that the graph applies them too.",
        given.clip(wanted.min(axis=0), wanted.max(axis=0)),
    )
    longest = max(map(len, actions))
    shifts = [
        cause(
            "late",
            f"Each action is logged {abs(lag)} step(s) {'after' if lag > 0 else 'before'} the "
            "reading that it was chosen from. Log both in the same row.",
            np.concatenate([run[:-lag] if lag > 0 else run[-lag:] for run in actions]),
            np.concatenate([run[lag:] if lag > 0 else run[:lag] for run in logged]),
        )
        for lag in range(-_MAX_LAG, _MAX_LAG + 1)
        if 0 < abs(lag) < longest / 2
    ]
    yield from sorted(shifts, key=lambda shift: shift.error)[:1]
    columns = best_columns(given, wanted)
    text = f"The actions are in the wrong order {_moves(names, columns)}."
    yield cause("action_order", f"{text} Check the joint order.", given[:, columns])

    centred = given - given.mean(axis=0)
    gain = (centred * wanted).mean(axis=0) / spread(given) ** 2
    gain[np.abs(gain) * spread(given) < 0.1 * spread(wanted)] = 1  # unrelated, so not a scale
    offset = wanted.mean(axis=0) - gain * given.mean(axis=0)
    yield cause(
        "action_scale",
        "The logged actions are the policy's, scaled or shifted: "
        f"{_formulas(names, 1 / gain, -offset / gain, wanted)}. Check "
        "signs, and undo the runner's action scale with `scale` and `offset` in job.toml.",
        gain * given + offset,
    )


def _describe_order(policy: Policy, wiring: Wiring, columns: np.ndarray) -> str:
    moves = _moves(policy.spec.obs, np.argsort(wiring.order))
    text = f"The readings are in the wrong order {moves}."
    if moves := _moves(policy.spec.act, columns):
        text += f" So are the actions {moves}."
    return f"{text} Check the joint order, in the robot's code and in --obs or job.toml."


def _describe_scales(
    names: Sequence[str], wiring: Wiring, readings: Rows, error: float, graph_has_none: bool
) -> Cause:
    changes = _formulas(names, wiring.scale, wiring.shift, readings)
    most = _changed(wiring.scale, wiring.shift, readings).mean() > 0.5
    one_unit = np.allclose(wiring.scale, wiring.scale[0], rtol=0.02)
    if graph_has_none and most and not one_unit:
        text = (
            "The graph seems to be missing its normaliser: the actions match once the readings "
            f"are shifted and scaled ({changes}). Export the policy with its normaliser inside; "
            "for Stable-Baselines3, crossgap.policy.sb3.from_sb3 does that."
        )
        return Cause("normaliser", text, error)
    text = (
        f"The actions match once readings are scaled or shifted: {changes}. Check their units, "
        "signs and default pose, and state `scale` and `offset` in job.toml."
    )
    return Cause("scale", text, error)


def _changed(scale: np.ndarray, shift: np.ndarray, values: Rows) -> np.ndarray:
    return np.abs((scale - 1) * values + shift).mean(axis=0) > 0.05 * spread(values)


def _formulas(names: Sequence[str], scale: np.ndarray, shift: np.ndarray, logged: Rows) -> str:
    """In the form that job.toml takes: (field + offset) * scale."""
    offset = np.where(np.abs(shift / scale) < 1e-3 * spread(logged), 0, shift / scale)
    formulas = [
        f"the policy's {names[i]!r} is (logged {offset[i]:+.3g}) × {scale[i]:.3g}"
        for i in np.flatnonzero(_changed(scale, shift, logged)).tolist()
    ]
    more = f"; and {len(formulas) - 6} more" if len(formulas) > 6 else ""
    return "; ".join(formulas[:6]) + more


def _moves(names: Sequence[str], places: np.ndarray) -> str:
    moves = [f"{names[i]!r} → {names[place]!r}" for i, place in enumerate(places) if i != place]
    return f"(a → b: a belongs where b is now): {', '.join(moves)}" if moves else ""
