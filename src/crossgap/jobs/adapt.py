"""`crossgap adapt`: the main job."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onnx import ModelProto

from crossgap.errors import CrossgapError
from crossgap.jobs import adapt_report
from crossgap.jobs.config import resolved_toml
from crossgap.jobs.inputs import Inputs, gather
from crossgap.jobs.methods import find_method
from crossgap.learn.problem import Candidate, Effect, Method, Problem
from crossgap.logs.episode import Episode
from crossgap.logs.load import LogSource
from crossgap.logs.mapping import Mapping
from crossgap.logs.roles import detect_roles
from crossgap.logs.sources import Readers
from crossgap.logs.wiring import check_wiring
from crossgap.policy.drop_in import drop_in as as_drop_in
from crossgap.policy.load import PolicySource
from crossgap.policy.policy import Policy
from crossgap.report.page import Section, render
from crossgap.report.text import write_reports
from crossgap.sim.rollout import BATCH, episode_seeds, exploring, run_episodes
from crossgap.sim.simulator import Ranges
from crossgap.sim.source import EnvSource, World
from crossgap.work.progress import track
from crossgap.work.results import ensure_free, whole_result

SIMULATED_ROWS, MOST_WAVES = 100_000, 16
EXPLORING = (1.0, 3.0)  # the stronger reaches states that a failing robot gets into


@dataclass(frozen=True)
class Adaptation:
    """`model` is what policy.onnx holds: `policy`, under the expert's names if it is a drop-in."""

    policy: Policy
    model: ModelProto
    method: str
    problem: Problem
    candidate: Candidate
    findings: list[str]
    job_toml: str
    out: Path | None

    @property
    def changed(self) -> bool:
        return self.candidate.policy is not None

    @property
    def effects(self) -> Sequence[Effect]:
        return self.candidate.effects

    def summary(self) -> str:
        wrote = (
            [f"Wrote {self.out / 'policy.onnx'} and {self.out / 'report.html'}"] if self.out else []
        )
        return "\n".join([*self.candidate.verdict, *self.findings, *wrote])

    def figures(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "changed": self.changed,
            "effects": [effect._asdict() for effect in self.effects],
            "verdict": list(self.candidate.verdict),
            "findings": self.findings,
            **self.candidate.figures,
        }

    def sections(self) -> list[Section]:
        notes = [Section("About the logs", " ".join(self.findings))] if self.findings else []
        return notes + adapt_report.sections(self.problem, self.candidate)


def adapt(
    *,
    policy: PolicySource,
    real: LogSource,
    env: EnvSource | None = None,
    sim: "LogSource | None" = None,
    param: Ranges | None = None,
    obs: Sequence[str] | None = None,
    act: Sequence[str] | None = None,
    dt: float | None = None,
    mapping: Mapping | None = None,
    readers: Readers | None = None,
    method: str | Method = "style",
    preset: str = "tuned",
    drop_in: bool = False,
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Adaptation:
    """Adapt `policy` to the machine that wrote the `real` logs, given its simulator or its logs."""
    if env is None and sim is None:
        raise CrossgapError("adapt needs the simulator (--env), its logs (--sim), or both.")
    run = method if callable(method) else find_method(method, preset)
    out = ensure_free(out, overwrite)
    inputs = gather(
        policy=policy,
        real=real,
        env=env,
        sim=sim,
        param=param,
        obs=obs,
        act=act,
        dt=dt,
        mapping=mapping,
        readers=readers,
    )
    problem = pose(inputs, seed, may_add_state=not drop_in)
    candidate = run(problem)
    adapted, spec = candidate.policy or problem.expert, problem.expert.spec
    settings = {
        "policy": policy,
        "real": real,
        "env": env,
        "sim": sim,
        "method": method,
        "preset": preset,
        "drop_in": drop_in,
        "seed": seed,
        "dt": spec.dt,
        "obs": spec.obs,
        "act": spec.act,
        "param": param,
        **(inputs.mapping.to_settings() if inputs.mapping else {}),
    }
    result = Adaptation(
        policy=adapted,
        model=as_drop_in(adapted, policy) if drop_in else adapted.model,
        method=method if isinstance(method, str) else getattr(method, "__name__", "custom"),
        problem=problem,
        candidate=candidate,
        findings=inputs.real.findings
        + [f"Simulator logs: {text}" for text in (inputs.sim.findings if inputs.sim else [])],
        job_toml=resolved_toml(settings),
        out=out,
    )
    if out:
        page = render("crossgap adapt", candidate.verdict, result.sections())
        with whole_result(out, overwrite) as folder:
            (folder / "policy.onnx").write_bytes(result.model.SerializeToString())
            (folder / "job.toml").write_text(result.job_toml, "utf-8")
            write_reports(folder, result.figures(), page)
    return result


def pose(inputs: Inputs, seed: int, may_add_state: bool = True) -> Problem:
    """Run the simulator if there is one, find the exact channels, and check the wiring."""
    sim, real = list(inputs.sim.episodes) if inputs.sim else [], inputs.real.episodes
    if inputs.world:
        sim += _simulate(inputs.world, inputs.policy, seed)
    roles = (
        detect_roles(real, inputs.spec) | detect_roles(sim, inputs.spec) | dict(inputs.spec.roles)
    )
    spec = dataclasses.replace(inputs.spec, roles=roles)
    check_wiring(real, sim, spec, inputs.mapping)
    return Problem(inputs.policy.with_spec(spec), sim, real, inputs.world, seed, may_add_state)


def _simulate(world: World, expert: Policy, seed: int) -> list[Episode]:
    """A mix of runs that follow the expert and runs that stray from it."""
    simulator = world.simulator(BATCH)
    seeds = episode_seeds(seed, BATCH * MOST_WAVES, "adapt")
    episodes: list[Episode] = []
    for wave in track(range(MOST_WAVES), "Running the simulator"):
        if sum(map(len, episodes)) < SIMULATED_ROWS:
            behaviour = exploring(expert, world.spec, EXPLORING[wave % len(EXPLORING)])
            episodes += [
                run.episode for run in run_episodes(simulator, behaviour, seeds[wave::MOST_WAVES])
            ]
    return episodes
