"""What all translators share: translate simulated windows, clone the expert on them, and judge."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Float

from crossgap.errors import CrossgapError
from crossgap.learn.clone import Lessons, action_scale, clone
from crossgap.learn.exporting import export_student
from crossgap.learn.problem import Candidate, Effect, Examples, Problem
from crossgap.logs.episode import Episode
from crossgap.logs.windows import Windows, sample_windows, usual_length
from crossgap.policy.policy import Policy
from crossgap.translate import verdict
from crossgap.translate.gap import Gap, measure_gap

WINDOWS, HELD_OUT_WINDOWS = 1024, 256
SHORTEST_WINDOW, FEWEST_ROWS = 16, 200
# The student is kept if its error is at most this share of the expert's.
CLEARLY_BETTER = 0.9

# From simulated and real windows, all in units of the pooled spread.
Translate = Callable[[Windows, Windows], Examples]


class Translator(Protocol):
    @property
    def window(self) -> int: ...

    @property
    def history(self) -> int:
        """How many steps of readings its student sees."""
        ...

    def prepare(self, sim: Windows, gap: Gap, rng: np.random.Generator) -> Translate: ...


class Course(NamedTuple):
    """Translated windows with the expert's labels, to learn from and to be judged on."""

    gap: Gap
    lessons: Lessons
    exam: Lessons
    examples: Examples


def by_translation(problem: Problem, translator: Translator) -> Candidate:
    rng, spec = np.random.default_rng(problem.seed), problem.expert.spec
    course = translated_course(problem, translator, rng)
    if course is None:
        return Candidate(None, verdict.NO_GAP)
    student = taught(problem, course, translator.history if problem.may_add_state else 1, rng)
    policies = {"expert": problem.expert, "student": student}
    if translator.history > 1 and not problem.may_add_state:
        policies["student_with_memory"] = taught(problem, course, translator.history, rng)
    errors = {name: _error(one, course.exam, problem.expert) for name, one in policies.items()}
    better = errors["student"] <= CLEARLY_BETTER * errors["expert"]
    names = [spec.obs[index] for index in np.flatnonzero(course.gap.channels)]
    effects = [
        Effect("sensor_noise", name, float(noise), spec.units.get(name, ""))
        for name, noise in zip(spec.obs, course.gap.noise, strict=True)
        if noise
    ]
    figures = {
        "translated_channels": names,
        "runs_repeat_a_routine": course.gap.routine,
        "held_out_action_error": errors,
    }
    text = verdict.of_student(better, errors, len(names), len(spec.obs))
    return Candidate(student if better else None, text, effects, figures, course.examples)


def translated_course(
    problem: Problem, translator: Translator, rng: np.random.Generator
) -> Course | None:
    """None if no channel shows a gap."""
    expert = problem.expert
    length = min(
        translator.window,
        _window_limit(problem.sim, "simulator"),
        _window_limit(problem.real, "real"),
    )
    (sim, sim_held), (real, real_held) = (
        _split(side, length, rng) for side in (problem.sim, problem.real)
    )
    exact = np.array([name in expert.spec.roles for name in expert.spec.obs])
    driven = problem.world is not None or any(episode.act is not None for episode in problem.real)
    samples = [sample_windows(side, length, WINDOWS, rng) for side in (problem.sim, problem.real)]
    gap = measure_gap(samples[0], samples[1], exact, driven)
    if not gap.channels.any():
        return None

    def scaled(windows: Windows) -> Windows:
        return windows._replace(obs=(windows.obs - gap.centre) / gap.spread)

    translate = translator.prepare(scaled(sample_windows(sim, length, 2 * WINDOWS, rng)), gap, rng)

    def part(
        sim: Sequence[Episode], real: Sequence[Episode], count: int
    ) -> tuple[Lessons, Examples]:
        content, style = (
            sample_windows(sim, length, count, rng),
            sample_windows(real, length, WINDOWS, rng),
        )
        _, after, partner = (
            windows * gap.spread + gap.centre
            for windows in translate(scaled(content), scaled(style))
        )
        after = np.where(gap.channels, after, content.obs).astype(np.float32)
        return Lessons(after, content.obs, _actions(expert, content.obs)), Examples(
            content.obs, after, partner
        )

    lessons, _ = part(sim, real, WINDOWS)
    return Course(gap, lessons, *part(sim_held, real_held, HELD_OUT_WINDOWS))


def taught(problem: Problem, course: Course, history: int, rng: np.random.Generator) -> Policy:
    student = clone(problem.expert, course.lessons, course.gap.channels, history, rng)
    return export_student(
        student, problem.expert, [episode.obs[:2000] for episode in problem.real[:3]]
    )


def _actions(
    policy: Policy, windows: Float[np.ndarray, "windows steps obs"]
) -> Float[np.ndarray, "windows steps act"]:
    actions = np.stack(policy.run(list(windows)))
    if not np.isfinite(actions).all():
        raise CrossgapError(
            "The policy's action is not finite on some readings. Run `crossgap replay` to see "
            "which, and check that the channels are named in the policy's order."
        )
    return actions


def _error(policy: Policy, exam: Lessons, expert: Policy) -> float:
    """Root mean square, as a share of each action's range."""
    errors = (_actions(policy, exam.seen) - exam.action) / action_scale(expert, exam.action)
    return max(float(np.sqrt((errors**2).mean())), 1e-12)


def _window_limit(episodes: Sequence[Episode], side: str) -> int:
    rows, length = sum(map(len, episodes)), usual_length(episodes)
    if rows < FEWEST_ROWS or length < SHORTEST_WINDOW:
        raise CrossgapError(
            f"The {side} logs are too short: {rows} rows at the policy's period, in episodes of "
            f"about {length}. At least {FEWEST_ROWS} rows are needed, in episodes of "
            f"{SHORTEST_WINDOW} or more. Record a few minutes, and check --dt."
        )
    return min(length, rows // 5)


def _split(
    episodes: Sequence[Episode], length: int, rng: np.random.Generator
) -> tuple[list[Episode], list[Episode]]:
    """Hold out a fifth of the episodes or, of a single one, the last fifth."""
    usable = [episode for episode in episodes if len(episode) >= length]
    if len(usable) == 1:
        obs, cut = usable[0].obs, len(usable[0]) - max(len(usable[0]) // 5, length)
        return [Episode(obs[: max(cut, length)])], [Episode(obs[cut:])]
    shuffled, held = (
        [usable[index] for index in rng.permutation(len(usable))],
        max(len(usable) // 5, 1),
    )
    return shuffled[held:], shuffled[:held]
