"""A dry run: the policy on recorded readings, before it drives the hardware."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from crossgap.errors import CrossgapError
from crossgap.jobs.inputs import gather
from crossgap.logs.episode import Episode
from crossgap.logs.load import LogSource
from crossgap.logs.mapping import Mapping
from crossgap.logs.sources import Readers
from crossgap.policy import dry_run
from crossgap.policy.dry_run import Action, Reading
from crossgap.policy.episodes import Rows
from crossgap.policy.load import PolicySource
from crossgap.policy.mismatch import AGREES, Cause, explain
from crossgap.report.page import render
from crossgap.report.replay_plots import actions_section, readings_section
from crossgap.report.text import write_reports
from crossgap.work.results import ensure_free, whole_result

if TYPE_CHECKING:
    from crossgap.sim.source import EnvSource

# The shares of steps from which the verdict mentions a channel.
_OFTEN_OUTSIDE, _OFTEN_SATURATED, _OFTEN_JUMPS = 0.02, 0.25, 0.05
_EXPLAINED_STEPS = 20_000
_UNEXPLAINED = (
    "No usual mistake accounts for it. That is expected if another controller, or added noise, "
    "drove the robot. Otherwise check the readings' order and units."
)


@dataclass(frozen=True)
class Replay:
    episodes: int
    steps: int
    dt: float
    readings: list[Reading]
    trained_range_from: str | None
    actions: list[Action]
    matches_log: bool | None  # None when no actions were logged
    cause: Cause | None  # of a mismatch, where one was found
    step_s: float  # the median
    slow_step_s: float  # the 99th percentile
    findings: list[str]  # from reading the logs

    @property
    def problems(self) -> list[str]:
        """What to look into before the policy drives the hardware."""
        problems = []
        if worst := _worst(self.actions, "logged_error", AGREES):
            problems.append(
                "The logged actions are off the policy's by these shares of their standard "
                f"deviation: {worst}. {self.cause.text if self.cause else _UNEXPLAINED}"
            )
        if worst := _worst(self.readings, "outside", _OFTEN_OUTSIDE):
            problems.append(f"Readings are outside the trained range in {worst} of the steps.")
        if worst := _worst(self.actions, "saturated", _OFTEN_SATURATED):
            problems.append(f"Actions sit at a limit in {worst} of the steps.")
        if worst := _worst(self.actions, "jumps", _OFTEN_JUMPS):
            problems.append(f"Actions jump by over half their range in {worst} of the steps.")
        if self.slow_step_s > self.dt:
            problems.append("On this computer, steps take longer than the policy's period.")
        return problems

    def verdict(self) -> list[str]:
        """A headline, the problems, and then what was and was not checked."""
        problems = self.problems
        found = f"{_count(len(problems), 'thing')} to check" if problems else "nothing wrong"
        jumpiest = max(self.actions, key=lambda action: action.largest_jump)
        shares = [action.saturated for action in self.actions if action.saturated is not None]
        notes = [
            f"The largest jump is {jumpiest.largest_jump:.3g}, in {jumpiest.channel!r}.",
            f"An action is saturated in at most {max(shares):.0%} of the steps."
            if shares
            else "The actions' limits are unknown, so saturation could not be checked.",
            f"A step takes {self.step_s * 1e3:.2g} ms on this computer (99% under "
            f"{self.slow_step_s * 1e3:.2g} ms), of a period of {self.dt * 1e3:.4g} ms.",
        ]
        if self.matches_log:
            notes.append("The logged actions match the policy's.")
        if self.matches_log is None:
            notes.append("The logs hold no actions, so order and scaling could not be checked.")
        if unknown := sum(reading.trained is None for reading in self.readings):
            notes.append(
                f"The trained range of {_count(unknown, 'reading')} is unknown. "
                "Pass the simulator's logs with --sim to check it."
            )
        episodes = _count(self.episodes, "episode")
        headline = f"The dry run found {found} in {self.steps:,} steps of {episodes}."
        return [headline, *problems, *notes, *self.findings]

    def summary(self) -> str:
        return "\n".join(self.verdict())


def replay(
    *,
    policy: PolicySource,
    real: LogSource,
    env: "EnvSource | None" = None,
    sim: "LogSource | None" = None,
    obs: Sequence[str] | None = None,
    act: Sequence[str] | None = None,
    dt: float | None = None,
    mapping: Mapping | None = None,
    readers: Readers | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Replay:
    """Run the policy over the logged readings. With `out`, write report.html and report.json."""
    ensure_free(out, overwrite)
    inputs = gather(
        policy=policy,
        real=real,
        env=env,
        sim=sim,
        obs=obs,
        act=act,
        dt=dt,
        mapping=mapping,
        readers=readers,
    )
    episodes, runner = inputs.real.episodes, inputs.policy
    readings = [episode.obs for episode in episodes]
    logged = [episode.act for episode in episodes if episode.act is not None]
    simulated = np.concatenate([run.obs for run in inputs.sim.episodes]) if inputs.sim else None
    given = runner.run(readings)
    _check_finite(episodes, given)

    pooled = np.concatenate(readings)
    trained, source = dry_run.trained_range(runner, simulated)
    actions = dry_run.measure_actions(runner, given, logged)
    matches = all((action.logged_error or 0) <= AGREES for action in actions) if logged else None
    step_s, slow_step_s = dry_run.step_seconds(runner, pooled)
    result = Replay(
        episodes=len(episodes),
        steps=len(pooled),
        dt=inputs.real.dt,
        readings=dry_run.measure_readings(runner.spec.obs, pooled, trained),
        trained_range_from=source,
        actions=actions,
        matches_log=matches,
        cause=explain(runner, _starts(readings), _starts(logged), simulated)
        if matches is False
        else None,
        step_s=step_s,
        slow_step_s=slow_step_s,
        findings=list(inputs.real.findings),
    )
    if out is not None:
        longest = int(np.argmax([len(episode) for episode in episodes]))
        shown = episodes[longest]
        sections = [
            actions_section(actions, shown.name, result.dt, given[longest], shown.act),
            readings_section(result.readings, pooled, source),
        ]
        page = render("crossgap replay", result.verdict(), sections)
        report = {"problems": result.problems, **dataclasses.asdict(result)}
        with whole_result(Path(out), overwrite) as folder:
            write_reports(folder, report, page)
    return result


def _check_finite(episodes: Sequence[Episode], given: Sequence[Rows]) -> None:
    for episode, actions in zip(episodes, given, strict=True):
        if len(steps := np.flatnonzero(~np.isfinite(actions).all(axis=1))):
            raise CrossgapError(
                f"The policy's action is not finite at step {steps[0]} of {episode.name}. Do not "
                "run it on the hardware. Check the readings' units and order."
            )


def _starts(episodes: Sequence[Rows]) -> list[Rows]:
    """Enough of each episode to find a mistake in, however long the logs are."""
    return [episode[: max(_EXPLAINED_STEPS // len(episodes), 50)] for episode in episodes]


def _worst(channels: Sequence[Reading | Action], measure: str, least: float) -> str:
    """The channels whose share is above `least`, as text."""
    shares = sorted(
        ((getattr(item, measure) or 0, item.channel) for item in channels), reverse=True
    )
    above = [f"{share:.0%} ({name!r})" for share, name in shares if share > least]
    return ", ".join(above[:5]) + (
        f" ({len(above) - 5} more above {least:.0%})" if above[5:] else ""
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
