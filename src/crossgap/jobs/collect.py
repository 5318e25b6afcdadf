"""`crossgap collect`: simulator logs, broad enough to adapt from."""

from dataclasses import dataclass
from pathlib import Path

from crossgap.channels import Spec
from crossgap.jobs.config import resolved_toml
from crossgap.jobs.inputs import bound
from crossgap.jobs.rollouts import rolled_out
from crossgap.logs.episode import Episode
from crossgap.logs.write import write_logs
from crossgap.policy.load import PolicySource, load_policy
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
    world, out, driver = open_env(env, param), ensure_free(out, overwrite), None
    loaded = None if policy is None else load_policy(policy)
    if loaded is not None:
        spec, world = bound(loaded, world)
        driver = loaded.with_spec(spec)

    def setup() -> tuple[World, Behaviour]:
        opened = open_env(env, param)
        opened = opened if loaded is None else bound(loaded, opened)[1]
        return opened, exploring(driver, opened.spec, explore)

    with on_cluster(ray):
        runs = rolled_out(setup, episode_seeds(seed, episodes, "collect"), "Logging")
    result = Collection([run.episode for run in runs], world.spec, out)
    if out:
        with whole_result(out, overwrite) as folder:
            write_logs(folder, result.episodes, world.spec)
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
