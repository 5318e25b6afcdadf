"""`crossgap evaluate`: policies on the same episodes, with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from jaxtyping import Float

from crossgap.errors import CrossgapError
from crossgap.jobs.inputs import bound
from crossgap.jobs.rollouts import rolled_out
from crossgap.policy.load import PolicySource, load_policy
from crossgap.policy.policy import Policy
from crossgap.report.page import Section, render
from crossgap.report.panels import BLUE, GREEN, GREY, ORANGE, add_legend, panels
from crossgap.report.text import aligned, write_reports
from crossgap.sim.rollout import Behaviour, episode_seeds, following
from crossgap.sim.simulator import Ranges
from crossgap.sim.source import EnvSource, World, open_env
from crossgap.stats.intervals import Interval, mean_interval
from crossgap.work.cluster import on_cluster
from crossgap.work.results import ensure_free, whole_result


@dataclass(frozen=True)
class Score:
    name: str
    returns: Float[np.ndarray, " episodes"]
    mean_steps: float

    @property
    def total_reward(self) -> Interval:
        return mean_interval(self.returns)

    def gain_over(self, other: "Score") -> Interval:
        return mean_interval(self.returns - other.returns)


@dataclass(frozen=True)
class Evaluation:
    scores: list[Score]

    def table(self) -> list[list[str]]:
        first = self.scores[0]
        rows = [["Policy", "Return", "Gain over the first", "Mean steps"]]
        for score in self.scores:
            gain = "" if score is first else str(score.gain_over(first))
            rows.append([score.name, str(score.total_reward), gain, f"{score.mean_steps:.0f}"])
        return rows

    def caption(self) -> str:
        return f"Means over the same {len(self.scores[0].returns)} episodes, with 95% intervals."

    def summary(self) -> str:
        return f"{aligned(self.table())}\n{self.caption()}"

    def figures(self) -> list[dict]:
        return [
            {
                "name": score.name,
                "return": score.total_reward._asdict(),
                "gain": score.gain_over(self.scores[0])._asdict(),
                "mean_steps": score.mean_steps,
                "returns": score.returns.tolist(),
            }
            for score in self.scores
        ]

    def section(self, title: str) -> Section:
        figure, (axis,) = panels(["Return"], "Episodes, from each policy's worst to its best")
        axis.set_prop_cycle(color=[GREY, BLUE, ORANGE, GREEN])
        for index, score in enumerate(self.scores, 1):
            axis.plot(np.sort(score.returns), label=f"{index}: {score.name}".replace("$", r"\$"))
        add_legend(figure)
        return Section(title, self.caption(), self.table(), figure)


def evaluate(
    *,
    env: EnvSource,
    policy: PolicySource | Sequence[PolicySource] | Mapping[str, PolicySource],
    episodes: int = 100,
    param: Ranges | None = None,
    ray: str | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """Score one policy or several. Gains are paired by episode; a mapping gives them names."""
    reopen = partial(open_env, env, param)
    world, out = reopen(), ensure_free(out, overwrite)
    if isinstance(policy, Mapping):
        named = list(policy.items())
    else:
        sources = policy if isinstance(policy, list | tuple) else [policy]
        named = [
            (str(one) if isinstance(one, str | Path) else f"policy {n}", one)
            for n, one in enumerate(sources, 1)
        ]
    if not named:
        raise CrossgapError("evaluate needs at least one --policy.")
    loaded = [(name, load_policy(source)) for name, source in named]
    for _, one in loaded:  # a policy that does not fit is refused before any is run
        bound(one, world)

    seeds, scores = episode_seeds(seed, episodes, "evaluate"), list[Score]()
    with on_cluster(ray):
        for name, one in loaded:
            # Fresh environments, in case they keep anything from one episode to the next.
            world = reopen() if scores else world
            runs = rolled_out(world, reopen, partial(_following, one), seeds, "Evaluating")
            steps = float(np.mean([len(run.episode) for run in runs]))
            scores.append(Score(name, np.array([run.total_reward for run in runs]), steps))
    result = Evaluation(scores)
    if out:
        best = max(scores, key=lambda score: score.total_reward.mean)
        verdict = f"{best.name} has the highest mean return: {best.total_reward}."
        page = render("crossgap evaluate", [verdict], [result.section("Returns")])
        with whole_result(out, overwrite) as folder:
            write_reports(folder, {"policies": result.figures()}, page)
    return result


def _following(policy: Policy, world: World) -> tuple[World, Behaviour]:
    return bound(policy, world)[1], following(policy)
