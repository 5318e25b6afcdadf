"""The method `twin`: teach in the fitted twin, and keep a policy only if it is clearly better."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from crossgap.learn.dagger import teach
from crossgap.learn.driving import acting
from crossgap.learn.exporting import export_compensator
from crossgap.learn.problem import Candidate, Problem
from crossgap.learn.trimming import trimmed
from crossgap.policy.compensator import Compensator
from crossgap.policy.join import bounded
from crossgap.policy.policy import Policy
from crossgap.sim.effects.affected import affected
from crossgap.sim.rollout import BATCH, episode_seeds, exploring, following
from crossgap.sim.source import World
from crossgap.twin import verdict, wording
from crossgap.twin.building import Built, build
from crossgap.twin.doubts import drawing, roughened
from crossgap.twin.judging import Card, card
from crossgap.work.progress import track

JUDGED_EPISODES, FINALISTS = 128, 3
# Of the span from random actions to the expert without a gap. A smaller gain is not worth the risk
# that the twin is wrong.
WORTHWHILE = 0.015
MOST_SPAN = 10  # times the size of the expert's returns
NEAR_ENOUGH = 0.07  # of the gap: a student that leaves more is also trained on the reward

# Further policies to judge in the twin, by name.
Challengers = Callable[[Built], Mapping[str, Policy]]


class Goal(NamedTuple):
    """Mean returns in the twin."""

    ideal: float  # the expert's, with no gap
    expert: float
    least: float  # the smallest gain that is worthwhile


class Evidence(NamedTuple):
    built: Built
    cards: Mapping[str, Card]  # the expert's first


def by_twin(problem: Problem, challengers: Challengers = lambda _: {}) -> Candidate:
    rng, expert = np.random.default_rng(problem.seed), problem.expert
    built = build(problem, rng)
    twin, figures = built.twin, verdict.figures(built)
    if built.objections or not twin.gap:
        text = verdict.untrusted(built) if built.objections else verdict.no_gap(built)
        return Candidate(None, text, (), figures | {"candidates": []}, evidence=Evidence(built, {}))

    world, seeds = built.world(), episode_seeds(problem.seed, JUDGED_EPISODES, "judge")
    fitted, *rivals = (
        affected(world, drawing(twin, [values], play=False), twin.echoes)
        for values in built.explanations
    )
    cards = {"expert": card(fitted, following(expert), seeds)}
    usual, random = (
        card(built.world(fitted=False), behaviour, seeds)
        for behaviour in (following(expert), exploring(None, built.expert.spec))
    )
    ideal = usual.returns.mean()
    # Random actions can cost an unstable machine so much that any gap would look small.
    span = min(abs(ideal - random.returns.mean()), MOST_SPAN * np.abs(usual.returns).mean())
    least = WORTHWHILE * span
    goal = Goal(ideal, cards["expert"].returns.mean(), least)
    policies: dict[str, Policy] = {}
    if ideal - goal.expert > least:
        policies = {"twin": _student(built, fitted, goal, problem.may_add_state, rng)}
        policies |= {
            name: _kept_near(one, problem, False) for name, one in challengers(built).items()
        }
    for name in track(list(policies), "Judging in the twin"):
        cards[name] = card(fitted, following(policies[name]), seeds)

    best = max(policies, key=lambda name: cards[name].returns.mean(), default=None)
    why_not = verdict.harmless(ideal, cards["expert"]) if best is None else ""
    if best is not None:
        gain = cards[best].gain_over(cards["expert"])
        # A stand-in's score does not count falls.
        most_ends = max(one.terminations.high for one in (usual, cards["expert"]))
        strays = not problem.world and cards[best].terminations.low > most_ends
        if gain.low <= 0 or gain.mean < least or strays:
            why_not = verdict.NOT_BETTER
        elif any(_loses(policies[best], expert, rival, seeds[:BATCH]) for rival in rivals):
            why_not = verdict.WORSE_IN_A_RIVAL
    if best is not None and not problem.may_add_state:
        cards["with memory"] = card(
            fitted, following(_student(built, fitted, goal, True, rng)), seeds
        )
    chosen = None if why_not else best
    found = wording.findings(built)
    figures |= {
        "candidates": list(policies),
        "chosen": chosen or "expert",
        "in_twin": {name: one.figures(expert.spec) for name, one in cards.items()},
    }
    return Candidate(
        policies[chosen] if chosen else None,
        verdict.judged(built, found, cards, best, why_not),
        wording.effects_of(found),
        figures,
        evidence=Evidence(built, cards),
        is_bounded=True,
    )


def _student(
    built: Built, fitted: World, goal: Goal, may_add_state: bool, rng: np.random.Generator
) -> Policy:
    """Chosen on other episodes than those that it is then judged on."""
    problem, twin = built.problem, built.twin
    room = built.classroom(drawing(twin, built.explanations, play=True))
    seeds = episode_seeds(problem.seed, BATCH, "choose")
    lost = goal.ideal - goal.expert

    def scored(student: Compensator) -> tuple[Card, Compensator]:
        return card(fitted, acting(student, built.expert), seeds), student

    finalists = reversed(teach(built.expert, room, may_add_state, rng)[-FINALISTS:])
    best, student = max(map(scored, finalists), key=lambda pair: pair[0].returns.mean())
    short = -best.gain_over(card(built.world(fitted=False), following(built.expert), seeds)).mean
    if problem.world and short > max(NEAR_ENOUGH * lost, goal.least):
        varied = affected(room.world, roughened(twin, room.draw), room.echoes)
        tuned, other = scored(trimmed(student, built.expert, varied, problem.seed))
        if tuned.gain_over(best).low > 0:
            student = other
    policy = export_compensator(student, problem.expert, [e.obs[:300] for e in problem.real[:3]])
    return _kept_near(policy, problem, remembers=may_add_state)


def _kept_near(policy: Policy, problem: Problem, remembers: bool) -> Policy:
    if problem.max_change is None:
        return policy
    return bounded(policy, problem.expert, problem.max_change, remembers)


def _loses(policy: Policy, expert: Policy, world: World, seeds: list[int]) -> bool:
    ours, theirs = (card(world, following(one), seeds) for one in (policy, expert))
    return ours.gain_over(theirs).mean < 0
