"""How much of the gap `style` closes on the simulated rig, beside two controls.

    python benchmarks/style_on_rig.py [--seeds 5] [--work DIR]

Finished steps are kept in the work folder, so a stopped run resumes. Gap closed is
(adapted − expert) / (oracle − expert), in return on the rig.
"""

import argparse
import dataclasses
import json
from pathlib import Path

import numpy as np

import crossgap
from crossgap.learn.problem import Examples
from crossgap.report.text import aligned
from crossgap.sim.rollout import BATCH, episode_seeds, run_episodes
from crossgap.sim.source import open_env
from crossgap.stats.intervals import mean_interval
from crossgap.studies.demo import LOGGED_EPISODES, RIG, SCORED_EPISODES, SIMULATOR
from crossgap.studies.oracle import oracle_returns
from crossgap.translate.style import PRESETS
from crossgap.translate.teaching import taught, translated_course
from crossgap.work.results import whole_result

ORACLE_STEPS = 8_000_000
NOISE_LEVELS = (0.05, 0.1, 0.2, 0.4, 0.8)  # of each channel's pooled spread


@dataclasses.dataclass(frozen=True)
class WhiteNoise:
    """A control with `style`'s windows, channels and student. Level 0 translates nothing."""

    level: float
    window: int = PRESETS["tuned"].window
    history: int = PRESETS["tuned"].history

    def prepare(self, sim, gap, rng):
        def translate(content, real):
            noise = self.level * rng.standard_normal(content.obs.shape, np.float32)
            return Examples(content.obs, content.obs + noise, content.obs)

        return translate


def kept(folder, measure):
    """`measure` may write files into its folder, and returns the mean return of each policy."""
    if not folder.exists():
        with whole_result(folder, overwrite=False) as staging:
            (staging / "returns.json").write_text(json.dumps(measure(staging)))
    return json.loads((folder / "returns.json").read_text())


def bounds(folder, seed):
    trained, rig = crossgap.train(env=SIMULATOR, seed=seed), open_env(RIG)
    trained.policy.save(folder / "expert.onnx")
    crossgap.collect(
        env=RIG, policy=trained.policy, episodes=LOGGED_EPISODES, seed=seed, out=folder / "logs"
    )
    episodes, rng = episode_seeds(seed, SCORED_EPISODES, "evaluate"), np.random.default_rng(seed)
    random = run_episodes(
        rig.simulator(BATCH),
        lambda _: lambda obs: rng.uniform(*rig.spec.span, (len(obs), len(rig.spec.act))),
        episodes,
    )
    oracles = [
        np.mean(oracle_returns(rig.task, start, ORACLE_STEPS, seed, episodes))
        for start in (None, trained.agent)
    ]
    return {"random": np.mean([run.total_reward for run in random]), "oracle": max(oracles)}


def students(inputs, seed):
    adapted = crossgap.adapt(
        policy=inputs / "expert.onnx", real=inputs / "logs", env=SIMULATOR, seed=seed
    )
    policies = {"expert": adapted.problem.expert, "style": adapted.policy}
    for level in (0, *NOISE_LEVELS):
        control, rng = WhiteNoise(level), np.random.default_rng(seed)
        course = translated_course(adapted.problem, control, rng)
        policies[f"white noise {level}" if level else "untranslated"] = taught(
            adapted.problem, course, control.history, rng
        )
    scores = crossgap.evaluate(env=RIG, policy=policies, episodes=SCORED_EPISODES, seed=seed).scores
    return {score.name: score.total_reward.mean for score in scores}


def one_seed(work, seed):
    inputs = work / f"bounds_{seed}"
    return kept(inputs, lambda folder: bounds(folder, seed)) | kept(
        work / f"students_{seed}", lambda _: students(inputs, seed)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--work", type=Path, default=Path("out/style_on_rig"))
    arguments = parser.parse_args()
    seeds = [one_seed(arguments.work, seed) for seed in range(arguments.seeds)]
    returns = {name: np.array([seed[name] for seed in seeds]) for name in seeds[0]}
    gap = returns["oracle"] - returns["expert"]
    rows = [
        ["Policy", "Return", "Gap closed, mean over seeds", "Of the mean gap", "Return by seed"]
    ]
    for name, values in returns.items():
        gain = values - returns["expert"]
        closed = mean_interval(np.minimum(gain / gap, 1)).text("{:.0%}")
        by_seed = " ".join(f"{value:.2f}" for value in values)
        rows.append(
            [
                name,
                mean_interval(values).text("{:.2f}"),
                closed,
                f"{gain.mean() / gap.mean():.0%}",
                by_seed,
            ]
        )
    print(aligned(rows))
    print(f"95% intervals over {len(seeds)} seeds, each of {SCORED_EPISODES} episodes.")


if __name__ == "__main__":
    main()
