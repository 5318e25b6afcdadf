"""`crossgap demo`: the main job on the cutting cell, from nothing to a report."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from crossgap.jobs.adapt import Adaptation, adapt
from crossgap.jobs.collect import collect
from crossgap.jobs.config import resolved_toml
from crossgap.jobs.evaluate import Evaluation, evaluate
from crossgap.jobs.train import train
from crossgap.logs.write import write_logs
from crossgap.report.page import render
from crossgap.report.text import write_reports
from crossgap.work.results import ensure_free, whole_result

SIMULATOR, RIG = "crossgap/Cutting-v0", "crossgap/CuttingRig-v0"
LOGGED_EPISODES = 48  # about three minutes
SCORED_EPISODES = 512


@dataclass(frozen=True)
class Demo:
    adaptation: Adaptation
    evaluation: Evaluation
    out: Path | None

    def verdict(self) -> str:
        expert, adapted = self.evaluation.scores
        gain = adapted.gain_over(expert)
        outcome = (
            "helped"
            if gain.low > 0
            else "did harm"
            if gain.high < 0
            else "made no clear difference"
        )
        return (
            f"Adapting {outcome}: on the simulated rig, the return went from "
            f"{expert.total_reward.mean:.2f} to {adapted.total_reward.mean:.2f}."
        )

    def summary(self) -> str:
        wrote = f"\nOpen {self.out / 'report.html'}" if self.out else ""
        return f"{self.verdict()}\n{self.evaluation.summary()}{wrote}"


def demo(
    *,
    steps: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Demo:
    """Train an expert, log the rig, adapt from those files, and score both policies on the rig."""
    out = ensure_free(out, overwrite)
    expert = train(env=SIMULATOR, steps=steps, seed=seed).policy
    with tempfile.TemporaryDirectory() as scratch:
        logs = collect(
            env=RIG, policy=expert, episodes=LOGGED_EPISODES, seed=seed, out=Path(scratch, "logs")
        )
        adaptation = adapt(policy=expert, real=Path(scratch, "logs"), env=SIMULATOR, seed=seed)
    policies = {"expert": expert, "adapted": adaptation.policy}
    result = Demo(
        adaptation, evaluate(env=RIG, policy=policies, episodes=SCORED_EPISODES, seed=seed), out
    )
    if out:
        verdict = [
            result.verdict(),
            "The rig is a simulated stand-in for a robot. Its reward scores this demo, and `adapt` "
            "saw only its log files. From those, `adapt` concluded:",
            *adaptation.candidate.verdict[:2],
        ]
        page = render(
            "crossgap demo",
            verdict,
            [result.evaluation.section("On the simulated rig"), *adaptation.sections()],
        )
        with whole_result(out, overwrite) as folder:
            expert.save(folder / "expert.onnx")
            adaptation.policy.save(folder / "policy.onnx")
            write_logs(folder / "rig_logs", logs.episodes, logs.spec)
            settings = {
                "policy": out / "expert.onnx",
                "real": out / "rig_logs",
                "env": SIMULATOR,
                "seed": seed,
            }
            (folder / "job.toml").write_text(resolved_toml(settings), "utf-8")
            figures = adaptation.figures() | {"policies": result.evaluation.figures()}
            write_reports(folder, figures, page)
    return result
