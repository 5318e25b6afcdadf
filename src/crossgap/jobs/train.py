"""`crossgap train`: an expert, by PPO with domain randomisation."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crossgap.jobs.config import resolved_toml
from crossgap.learn.agent import Agent
from crossgap.learn.exporting import export_network
from crossgap.learn.ppo import ppo as optimised
from crossgap.learn.schedule import schedule_for
from crossgap.policy.policy import Policy
from crossgap.report.page import Section, render
from crossgap.report.panels import BLUE, panels
from crossgap.report.text import write_reports
from crossgap.sim.rollout import BATCH, episode_seeds, following_network, run_episodes
from crossgap.sim.simulator import Ranges
from crossgap.sim.source import EnvSource, World, open_env
from crossgap.stats.intervals import Interval, mean_interval
from crossgap.work.results import ensure_free, whole_result

COMPILED_STEPS, GYMNASIUM_STEPS = 5_000_000, 1_000_000


@dataclass(frozen=True)
class Training:
    policy: Policy
    agent: Agent
    steps: int
    total_reward: Interval
    curve: list[tuple[int, float]]
    out: Path | None

    def verdict(self) -> str:
        return (
            f"After {self.steps:,} steps, the return in simulation is {self.total_reward}: "
            f"the mean of {BATCH} fresh episodes, with its 95% interval."
        )

    def summary(self) -> str:
        return self.verdict() + (f"\nWrote {self.out / 'policy.onnx'}" if self.out else "")


def train(
    *,
    env: EnvSource,
    param: Ranges | None = None,
    steps: int | None = None,
    ppo: Mapping[str, object] | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Training:
    """Train a policy. Each episode draws the arguments of `env` that `param` gives ranges for."""
    world, out = open_env(env, param), ensure_free(out, overwrite)
    steps = steps or (GYMNASIUM_STEPS if world.task is None else COMPILED_STEPS)
    agent, curve = optimised(world, steps, seed, plan=schedule_for(steps, ppo))
    policy, total_reward = as_expert(agent, world, seed)
    result = Training(policy, agent, steps, total_reward, curve, out)
    if out:
        with whole_result(out, overwrite) as folder:
            policy.save(folder / "policy.onnx")
            settings = {"env": env, "steps": steps, "seed": seed, "param": param, "ppo": ppo}
            (folder / "job.toml").write_text(resolved_toml(settings), "utf-8")
            figures = {
                "method": "ppo",
                "steps": steps,
                "return": result.total_reward._asdict(),
                "curve": curve,
            }
            write_reports(folder, figures, _page(result))
    return result


def as_expert(agent: Agent, world: World, seed: int) -> tuple[Policy, Interval]:
    """The exported policy, with the range that it was trained on; and its return."""
    seeds = episode_seeds(seed, BATCH, "check")
    runs = run_episodes(world.simulator(BATCH), following_network(agent.policy), seeds, "Scoring")
    mean, spread = np.asarray(agent.readings.mean, float), np.asarray(agent.readings.spread, float)
    seen = np.concatenate([run.episode.obs for run in runs])
    low, high = (
        np.minimum(mean - 4 * spread, seen.min(axis=0)),
        np.maximum(mean + 4 * spread, seen.max(axis=0)),
    )
    ranges = dict(zip(world.spec.obs, zip(low.tolist(), high.tolist(), strict=True), strict=True))
    spec = dataclasses.replace(world.spec, trained_range=ranges)
    policy = export_network(agent.policy, spec, [run.episode.obs for run in runs[:4]])
    return policy, mean_interval([run.total_reward for run in runs])


def _page(result: Training) -> str:
    figure, (axis,) = panels(["Return"], "Steps")
    axis.plot(*np.reshape(result.curve, (-1, 2)).T, color=BLUE, linewidth=1)
    text = "Episodes during training, with exploration noise. If it still climbs, raise --steps."
    return render(
        "crossgap train", [result.verdict()], [Section("Learning curve", text, figure=figure)]
    )
