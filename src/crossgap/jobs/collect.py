"""`crossgap collect`: simulator logs, broad enough to adapt from."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crossgap.channels import Spec
from crossgap.jobs.config import resolved_toml
from crossgap.jobs.inputs import bound
from crossgap.jobs.rollouts import rolled_out
from crossgap.logs.episode import Episode
from crossgap.logs.write import write_logs
from crossgap.policy.load import PolicySource, load_policy
from crossgap.policy.policy import Policy
from crossgap.sim.rollout import Behaviour, episode_seeds, exploring
from crossgap.sim.simulator import Ranges
from crossgap.sim.source import EnvSource, World, open_env
from crossgap.work.cluster import on_cluster
from crossgap.work.results import ensure_free, whole_result


@dataclass(frozen=True)
class Collection:
    episodes: list[Episode]
    spec: Spec
    out: Path | None

    def summary(self) -> str:
        rows = sum(map(len, self.episodes))
        return f"Collected {len(self.episodes):,} episodes, {rows:,} rows" + (
            f", in {self.out}" if self.out else ""
        )


def collect(
    *,
    env: EnvSource,
    policy: PolicySource | None = None,
    episodes: int = 100,
    explore: float = 1.0,
    param: Ranges | None = None,
    ray: str | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Collection:
    """Log readings and actions, and no rewards, under the policy plus exploration."""
    reopen = partial(open_env, env, param)
    world, out = reopen(), ensure_free(out, overwrite)
    setup = partial(_straying, None if policy is None else load_policy(policy), explore)
    spec = setup(world)[0].spec
    with on_cluster(ray):
        runs = rolled_out(world, reopen, setup, episode_seeds(seed, episodes, "collect"), "Logging")
    result = Collection([run.episode for run in runs], spec, out)
    if out:
        with whole_result(out, overwrite) as folder:
            write_logs(folder, result.episodes, spec)
            settings = {
                "env": env,
                "policy": policy,
                "episodes": episodes,
                "explore": explore,
                "seed": seed,
                "param": param,
            }
            (folder / "job.toml").write_text(resolved_toml(settings), "utf-8")
    return result


def _straying(policy: Policy | None, strength: float, world: World) -> tuple[World, Behaviour]:
    if policy is not None:
        spec, world = bound(policy, world)
        policy = policy.with_spec(spec)
    return world, exploring(policy, world.spec, strength)
