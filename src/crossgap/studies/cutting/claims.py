"""The paper's findings, each as a question to one seed's results."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from crossgap.stats.intervals import mean_interval
from crossgap.studies.cutting.plan import AS_PUBLISHED, NEW_ENCODER, OTHER_SENSOR, SAVED_ENCODER
from crossgap.studies.cutting.probes import RATIOS
from crossgap.studies.cutting.replication import Replication
from crossgap.tasks.cutting.cases import CASES
from crossgap.translate.style import PRESETS

BC, CVAE, GAN, STYLE = AS_PUBLISHED
Question = Callable[[Replication], bool | None]  # None where a seed did not measure it


class Outcome(NamedTuple):
    claim: str
    held: int
    tested: int

    @property
    def holds(self) -> bool:
        return 2 * self.held > self.tested

    @property
    def verdict(self) -> str:
        if not self.tested:
            return "Not tested"
        word = "Held" if self.holds else "Did not hold"
        return f"{word}: true in {self.held} of {self.tested}"


def _sign(one: Replication, case: str, metric: str, other: str) -> int:
    """1 if style's value is significantly above the other's, −1 if below, and otherwise 0."""
    for pair in one.tests[case, metric].pairs:
        if (pair.first, pair.second) == (other, STYLE) and pair.significant:
            return -int(np.sign(pair.difference.mean))
    return 0


def _style(sign: int, metric: str, others: Sequence[str], *cases: str) -> Question:
    return lambda one: all(
        _sign(one, case, metric, other) == sign for case in cases or CASES for other in others
    )


def _matters(wanted: bool, metric: str, *cases: str) -> Question:
    return lambda one: all(one.tests[case, metric].significant == wanted for case in cases or CASES)


def _trend(fixed: str, varied: str, measure: str, sign: int) -> Question:
    paper = {"window": PRESETS["paper"].window, "latent": PRESETS["paper"].size.latent}

    def ask(one: Replication) -> bool:
        rows = sorted((r[varied], r[measure]) for r in one.sizes if r[fixed] == paper[fixed])
        return bool((np.sign(np.diff(np.array(rows)[:, 1])) == sign).all())

    return ask


def _beats(first: str, second: str) -> Question:
    """In return over the three cases, paired by episode."""

    def ask(one: Replication) -> bool | None:
        if second not in one.policies:
            return None
        gains = [np.subtract(one.returns(first, c), one.returns(second, c)) for c in one.cases]
        return mean_interval(np.mean(gains, axis=0)).low > 0

    return ask


def _diminishes(one: Replication) -> bool | None:
    if one.views is None:
        return None
    content, style = np.mean(one.views["sweep"], axis=1).T
    chosen = RATIOS.index(PRESETS["paper"].content_weight)
    return bool(content[0] > 2 * content[chosen] and style[chosen] - style[0] < 0.1 * np.ptp(style))


def _converges(one: Replication) -> bool | None:
    if one.views is None:
        return None
    total = np.array(one.views["convergence"]) @ [PRESETS["paper"].content_weight, 1]
    return bool(total[len(total) * 3 // 4] - total[-1] < 0.01 * (total[0] - total[-1]))


def _reuses(one: Replication) -> bool:
    before, new, saved = (
        one.mean_return(name, OTHER_SENSOR) for name in ("expert", NEW_ENCODER, SAVED_ENCODER)
    )
    return new > before and saved - before >= 0.9 * (new - before)


CLAIMS: dict[str, Question] = {
    "The strategy affects the time, in every case": _matters(True, "time_s"),
    "Style is faster than the expert, in every case": _style(-1, "time_s", ["expert"]),
    "Style is faster than CVAE and CycleGAN, in every case": _style(-1, "time_s", [CVAE, GAN]),
    "Style and BC take the same time, in every case": _style(0, "time_s", [BC]),
    "Planar: style deviates less than the expert": _style(-1, "deviation_mm", ["expert"], "planar"),
    "Planar: style's force is below the expert's and BC's": _style(
        -1, "force_n", ["expert", BC], "planar"
    ),
    "Planar: style's force is that of CVAE and CycleGAN": _style(
        0, "force_n", [CVAE, GAN], "planar"
    ),
    "Offset: the strategy does not affect the force": _matters(False, "force_n", "offset"),
    "Curved: style's force is below CycleGAN's": _style(-1, "force_n", [GAN], "curved"),
    "The strategy does not affect the volume removed": _matters(False, "mrv_mm3"),
    "Style acts more like the simulated expert than the expert on the rig does": _style(
        -1, "dtw", ["expert"]
    ),
    "Style acts more like the simulated expert than CycleGAN does": _style(-1, "dtw", [GAN]),
    "BC acts more like the simulated expert than style does": _style(1, "dtw", [BC]),
    "Style and BC act more smoothly than the expert and CycleGAN": lambda one: (
        max(map(one.jerk, (STYLE, BC))) < min(map(one.jerk, ("expert", GAN)))
    ),
    "CycleGAN is the poorest of the four methods": lambda one: (
        min(AS_PUBLISHED, key=one.mean_return) == GAN
    ),
    "About half of the real windows are matched (35 to 65%)": lambda one: (
        0.35 <= (one.policies[STYLE]["real_used"] or 0) <= 0.65
    ),
    "Below a ratio of 0.02, content is lost for little gain in style": _diminishes,
    "The optimisation converges within its steps": _converges,
    "Longer windows are rebuilt less well": _trend("latent", "window", "error", 1),
    "Larger codes are less similar across domains": _trend("window", "latent", "similarity", -1),
    "Aligning the means helps": _beats("style", "means_apart"),
    "Few real trajectories (9) do worse": _beats("style", "real_9"),
    "An encoder serves a new gap without retraining": _reuses,
}


def outcomes(replications: Sequence[Replication]) -> list[Outcome]:
    found = []
    for claim, question in CLAIMS.items():
        answers = [answer for answer in map(question, replications) if answer is not None]
        found.append(Outcome(claim, sum(answers), len(answers)))
    return found
