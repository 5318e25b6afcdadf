"""What a twin's judging came to, in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from crossgap.logs.names import quoted
from crossgap.twin import wording
from crossgap.twin.building import Built
from crossgap.twin.judging import Card
from crossgap.twin.objections import EXCITE, idle_actions
from crossgap.twin.wording import Finding

NOT_BETTER = "no candidate was clearly better in the twin"
WORSE_IN_A_RIVAL = "the best candidate did worse under another explanation that the logs allow"
MOST_TOLD = 6
NOTABLE_MISFIT = 0.1


def figures(built: Built) -> dict[str, Any]:
    twin, spec = built.twin, built.problem.expert.spec
    sensors = np.flatnonzero(twin.scorer.scales.sensors)
    return {
        "rests_on": "twin" if built.problem.world else "stand-in",
        "objections": built.objections,
        "coverage": twin.coverage.share,
        "unexplained": {
            spec.obs[n]: float(left) for n, left in zip(sensors, twin.held_out, strict=True)
        },
        "ambiguities": [] if built.objections else wording.ambiguities(built),
        "parameters": {name: one._asdict() for name, one in wording.parameters(built).items()},
    }


def untrusted(built: Built) -> list[str]:
    return ["The expert is unchanged: these logs give no twin to trust.", *built.objections]


def no_gap(built: Built) -> list[str]:
    return [
        "The expert is unchanged: the logs show no gap.",
        "No effect on the motors or the sensors predicts held-out episodes better than the "
        "simulator does as it is.",
        *caveats(built),
        basis(built),
    ]


def harmless(ideal: float, expert: Card) -> str:
    return f"the gap costs it little in the twin ({expert.returns.mean():.4g}, against {ideal:.4g})"


def judged(
    built: Built,
    found: Sequence[Finding],
    cards: Mapping[str, Card],
    best: str | None,
    why_not: str,
) -> list[str]:
    expert, spec = cards["expert"], built.problem.expert.spec
    score = "return" if built.problem.world else "agreement with the expert's clean actions"
    lines = [f"The expert is unchanged: {why_not}."]
    if best is not None:
        ours = cards[best]
        change = f"from {expert.returns.mean():.4g} to {ours.returns.mean():.4g}"
        lines = lines if why_not else [f"Adapted: in the twin, the {score} goes {change}."]
        rise = ours.peaks / (expert.peaks + 1e-12)
        top = int(rise.argmax())
        others = [
            f"{name} scored {one.returns.mean():.4g}"
            for name, one in cards.items()
            if name not in ("expert", best, "with memory")
        ]
        lines.append(
            f"The best candidate is the student of `{best}`{''.join(f'; {o}' for o in others)}. It "
            f"gains {ours.gain_over(expert)} over {len(ours.returns)} episodes. Early terminations "
            f"go from {expert.terminations.mean:.0%} to {ours.terminations.mean:.0%}, and jerk "
            f"from {expert.jerk:.1%} to {ours.jerk:.1%} of the actions' range. The peak that "
            f"compares worst is that of {quoted([(spec.obs + spec.act)[top]])}, from "
            f"{expert.peaks[top]:.3g} to {ours.peaks[top]:.3g}."
        )
    if "with memory" in cards:
        lines.append(
            "A drop-in file cannot remember readings or commands. With memory, the student would "
            f"score {cards['with memory'].returns.mean():.4g}."
        )
    more = [f"The report has {len(found) - MOST_TOLD} more."] * (len(found) > MOST_TOLD)
    lines.append(" ".join([finding.sentence for finding in found[:MOST_TOLD]] + more))
    if doubts := wording.ambiguities(built):
        several = len(built.explanations) > 1
        across = ["The student is taught across each explanation."] * bool(several and best)
        lines.append(" ".join(doubts + across))
    care = "" if why_not else " Run `crossgap replay`, and start with care."
    return [*lines, *caveats(built), basis(built) + care]


def caveats(built: Built) -> list[str]:
    twin, spec, lines = built.twin, built.problem.expert.spec, []
    sensors = np.flatnonzero(twin.scorer.scales.sensors)
    left = twin.held_out / twin.scorer.model.change
    if left.max() > NOTABLE_MISFIT:
        names = [spec.obs[sensors[n]] for n in np.argsort(-left) if left[n] > NOTABLE_MISFIT]
        lines.append(
            f"The twin does not explain everything. It misses {quoted(names)} by up to "
            f"{left.max():.0%} of a usual step in the simulator. Name the physics that may differ "
            "with --param."
        )
    if twin.plain is not None:
        how = "both with and without" if built.problem.world else "without"
        lines.append(
            "The robot's physics differs from the simulator's in ways that no effect describes. "
            "Gains, biases and the faults of single motors may only imitate that, and noises may "
            f"be overstated; a student is taught {how} the former."
        )
    if idle := idle_actions(built.problem.real, built.expert.spec):
        lines.append(f"The logs hardly vary {quoted(idle)}, so its faults would not show. {EXCITE}")
    return lines


def basis(built: Built) -> str:
    kind = "a twin" if built.problem.world else "a stand-in that was learned from simulator logs"
    rows = len(built.twin.scorer.segments.unit)
    return f"This rests on {kind}, fitted to {rows:,} real steps, and on no reward from the robot."
