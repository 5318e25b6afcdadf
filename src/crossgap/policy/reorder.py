"""Search for the order of readings under which a policy gives the logged actions."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float, Int
from scipy.optimize import linear_sum_assignment

from crossgap.policy.rewire import Sample, Wiring, distances, spread

Order = Int[np.ndarray, " width"]

_EXACT = 1e-3
_SCREENING_ROWS = 12


def fit_order(sample: Sample, mean: np.ndarray, deviation: np.ndarray) -> Wiring:
    """The best order found. `mean` and `deviation` are what each input expects, or NaN.

    Swapping pairs finds small mistakes, but stalls when every joint is wrong. So whole joint
    orders are tried first, in all the terms that have a value per joint at once.
    """
    width, joints = sample.policy.obs_width, sample.policy.act_width
    seen_mean, seen_deviation = sample.all_obs.mean(axis=0), spread(sample.all_obs)
    unlike = np.hypot(mean[:, None] - seen_mean, deviation[:, None] - seen_deviation)
    unlike = np.nan_to_num(unlike / (deviation[:, None] + seen_deviation), nan=1.0)
    unlike -= 0.01 * np.eye(width)

    edges = _term_edges(sample.policy.spec.obs)
    stretches = list(itertools.islice(_joint_terms(edges, joints), 500))
    by_values = [
        (
            terms,
            _in_terms(_most_alike(unlike[terms[..., None], terms[:, None]].sum(0)), terms, width),
        )
        for terms in stretches
    ]
    by_values.sort(key=lambda guess: unlike[np.arange(width), guess[1]].sum())
    usual = (
        (terms, _in_terms(order, terms, width))
        for (terms, _), order in itertools.product(by_values, _usual_orders(joints))
    )
    tried = list(itertools.islice(usual, sample.trials))
    costs = _costs(sample, [order for _, order in tried], _SCREENING_ROWS)
    term_moves = _term_moves(edges, sample.trials // 40)
    starts = [np.arange(width), _most_alike(unlike), _climb(sample, np.arange(width), term_moves)]
    for terms, order in [*by_values[:3], *(tried[index] for index in np.argsort(costs)[:4])]:
        swaps = [_in_terms(swap, terms, width) for swap in _swaps(joints, sample.trials // 40)]
        starts.append(_climb(sample, order, swaps))

    best = starts[int(np.argmin(_costs(sample, starts)))]
    swaps = term_moves + _swaps(width, sample.trials // 8)
    ends = [_climb(sample, best, swaps)]
    if _costs(sample, ends)[0] > _EXACT and best is not starts[0]:
        ends.insert(0, _climb(sample, starts[0], swaps))
    order = ends[int(np.argmin(_costs(sample, ends)))]
    return dataclasses.replace(Wiring.straight(width), order=order)


def _costs(
    sample: Sample, orders: Sequence[Order], rows: int | None = None
) -> Float[np.ndarray, " orders"]:
    """Each order's action error. The actions may be out of order too, at no cost."""
    obs, logged = sample.obs[:rows], sample.logged[:rows]
    costs = []
    for first in range(0, len(orders), 64):
        actions = sample.policy.run([obs[:, order] for order in orders[first : first + 64]])
        for errors in distances(np.array(actions), logged):
            costs.append(errors[linear_sum_assignment(errors)].mean())
    return np.array(costs)


def _climb(sample: Sample, order: Order, moves: Sequence[Order]) -> Order:
    least = _costs(sample, [order])[0]
    for _ in range(6):
        if least < _EXACT:
            break
        before, costs = least, _costs(sample, [order[move] for move in moves])
        for index in np.argsort(costs)[: (costs < least).sum()]:
            cost = _costs(sample, [order[moves[index]]])[0]
            if cost < 0.995 * least:
                order, least = order[moves[index]], cost
        if least == before:
            break
    return order


def _swaps(width: int, most: int) -> list[Order]:
    """Neighbours come first, since they are the likeliest to be confused."""
    pairs = ((i, i + gap) for gap in range(1, width) for i in range(width - gap))
    return [
        _in_terms(np.array([1, 0]), np.array([pair]), width)
        for pair in itertools.islice(pairs, most)
    ]


def _usual_orders(joints: int) -> list[Order]:
    """Two or four limbs in any order, listed limb by limb or level by level."""
    orders = [np.arange(joints)[::-1]]
    for limbs in (2, 4):
        if joints % limbs == 0:
            by_limb = np.arange(joints).reshape(limbs, -1)
            for turn in itertools.permutations(range(limbs)):
                turned = by_limb[list(turn)]
                orders += [turned.ravel(), turned.T.ravel(), np.argsort(turned.T.ravel())]
    return list(np.unique(orders, axis=0))


def _term_edges(names: Sequence[str]) -> list[int]:
    """Where terms may begin and end: anywhere, if the names do not tell."""
    terms = [name.rpartition(".")[0] or name for name in names]
    inner = [i for i in range(1, len(terms)) if terms[i] != terms[i - 1]]
    return [0, *(inner or range(1, len(terms))), len(terms)]


def _term_moves(edges: Sequence[int], most: int) -> list[Order]:
    """Each way in which two neighbouring stretches of terms can change places."""
    if math.comb(len(edges), 3) > most:
        edges = [edge for edge in edges if edge % 3 == 0 or edge == edges[-1]]  # as vectors do
    return [
        np.r_[:first, middle:end, first:middle, end : edges[-1]]
        for first, middle, end in itertools.islice(itertools.combinations(edges, 3), most)
    ]


def _joint_terms(edges: Sequence[int], joints: int) -> Iterator[Int[np.ndarray, "terms joints"]]:
    """Each stretch of readings that could be consecutive terms with a value per joint."""
    for first, end in itertools.combinations(edges, 2):
        if joints > 1 and (end - first) % joints == 0:
            yield np.arange(first, end).reshape(-1, joints)


def _in_terms(order: Order, terms: Int[np.ndarray, "terms joints"], width: int) -> Order:
    whole = np.arange(width)
    whole[terms] = terms[:, order]
    return whole


def _most_alike(unlike: np.ndarray) -> Order:
    return linear_sum_assignment(unlike)[1]
