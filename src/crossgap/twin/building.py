"""The steps that `adapt` and `diagnose` share: learn the simulator, fit it, and check the fit."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from threadpoolctl import threadpool_limits

from crossgap.errors import CrossgapError
from crossgap.learn.dagger import Classroom
from crossgap.learn.problem import Problem
from crossgap.logs.echoes import find_echoes
from crossgap.logs.episode import Episode
from crossgap.logs.windows import thinned
from crossgap.policy.episodes import Rows
from crossgap.policy.policy import Policy
from crossgap.sim.broad import Broad, broad_runs
from crossgap.sim.effects.affected import Draw
from crossgap.sim.source import Parameters, World
from crossgap.twin import objections
from crossgap.twin.doubts import explanations
from crossgap.twin.dynamics import Model, Simulated, input_rows, learn_dynamics
from crossgap.twin.fitting import Twin, fit_twin
from crossgap.twin.standin import stand_in
from crossgap.twin.terms import PARAMETER, Values

SIMULATED_ROWS, MOST_ROWS, MOST_WAVES, LONGEST_RUN = 150_000, 400_000, 48, 300
FEWEST_REAL_ROWS, FEWEST_SIMULATED_ROWS = 30, 1000
NOMINAL_ROWS, MOST_REAL_ROWS = 4000, 100_000


@dataclass(frozen=True)
class Built:
    """No policy should be taught in a twin that has `objections`; each says what to record."""

    problem: Problem
    expert: Policy  # with limits on every action: as declared, or else as seen
    twin: Twin
    default: World | None  # the simulator with its parameters left alone
    objections: list[str]

    @property
    def parameters(self) -> Parameters | None:
        return self.problem.world.parameters if self.problem.world else None

    @property
    def explanations(self) -> list[Values]:
        return explanations(self.twin, self.problem.world is not None)

    def parameter(self, index: int, value: float) -> tuple[str, float]:
        """A parameter's name, and a value of its term in the environment's own unit."""
        assert self.parameters
        name, (low, high) = list(self.parameters.ranges.items())[index]
        return name, low + (high - low) * round(float(np.clip(value, -1, 1)) + 1, 12) / 2

    def world(self, fitted: bool = True) -> World:
        """With no effects around it; its parameters are as fitted, or else as they were."""
        problem, twin = self.problem, self.twin
        if problem.world is None:
            return stand_in(twin.scorer.model, twin.echoes, self.expert, _driven(problem.sim))
        if self.parameters is None:
            return problem.world
        if self.default and not fitted:
            return self.default
        ranges = {}
        for term, usual in twin.nominal.items():
            value, error = twin.terms[term] if fitted else (usual.value, 0)
            (name, low), (_, high) = (
                self.parameter(term.channels[0], value + side * 2 * error) for side in (-1, 1)
            )
            ranges[name] = low, high
        return self.parameters.reopen(ranges)

    def classroom(self, draw: Draw) -> Classroom:
        twin, matching = self.twin, None
        if any(term.kind == PARAMETER for term in twin.gap):
            ours, theirs = (twin.scorer.scales.physics(t.values) for t in (twin.after, twin.before))
            matching = functools.partial(_matching, twin.scorer.model, ours, theirs)
        return Classroom(self.world(), draw, twin.echoes, matching)


def can_fit(problem: Problem) -> bool:
    """A twin needs actions on both sides."""
    varied = (np.ptp(e.act, axis=0).any() for e in _driven(problem.sim) if e.act is not None)
    return bool(_driven(problem.real)) and (problem.world is not None or any(varied))


def build(problem: Problem, rng: np.random.Generator, has_policy: bool = True) -> Built:
    if not can_fit(problem):
        raise CrossgapError(
            "A twin needs the actions in the real logs, and actions that vary in the simulator's. "
            "Log them too, under the names of --act; or adapt with --method style."
        )
    real = thinned(_driven(problem.retimed or problem.real), MOST_REAL_ROWS)
    around = problem.expert if has_policy else real
    simulated = _simulated(problem, around)
    _check_length(real, "real", FEWEST_REAL_ROWS)
    _check_length(simulated.episodes, "simulator's", FEWEST_SIMULATED_ROWS)
    expert = _limited(problem.expert, simulated.episodes)
    spec = expert.spec
    echoes = find_echoes(simulated.episodes, spec)
    if not echoes.sensors(spec).any():
        raise CrossgapError(
            "Every input is a command or an earlier action, so there is no reading to compare. "
            "Check the roles in job.toml."
        )
    taught, held_out = _split(simulated, rng)
    model = learn_dynamics(taught, held_out, echoes.sensors(spec), echoes.channels, real, rng)
    # A black box does not state its defaults, so they are fitted to its own runs.
    default, nominal = _default(problem.world), []
    if default:
        nominal = broad_runs(default, around, problem.seed, "nominal", NOMINAL_ROWS, 4).episodes
    # Its products are small, and BLAS's threads would spend longer waiting than working.
    with threadpool_limits(1, "blas"):
        twin = fit_twin(model, echoes, spec, taught, held_out, nominal, real, rng)
    found, broad = [], True
    if problem.world is None and has_policy:
        departures = objections.departures(expert, simulated.episodes)
        found, broad = objections.to_simulated_logs(departures), departures.broad
    found += objections.to_real_logs(twin, real, spec, problem.world is not None, broad)
    return Built(problem, expert, twin, default, found)


def _driven(episodes: Sequence[Episode]) -> list[Episode]:
    return [episode for episode in episodes if episode.act is not None and len(episode) > 1]


def _limited(expert: Policy, episodes: Sequence[Episode]) -> Policy:
    seen = np.concatenate([episode.act for episode in episodes if episode.act is not None])
    declared = expert.spec.low or np.inf, expert.spec.high or np.inf
    low, high = (
        tuple(np.where(np.isfinite(limit), limit, extreme).tolist())
        for limit, extreme in zip(declared, (seen.min(axis=0), seen.max(axis=0)), strict=True)
    )
    return expert.with_spec(dataclasses.replace(expert.spec, low=low, high=high))


def _check_length(episodes: Sequence[Episode], side: str, least: int) -> None:
    if (rows := sum(len(episode) - 1 for episode in episodes)) < least:
        raise CrossgapError(
            f"The {side} logs are too short: {rows} steps at the policy's period, and at least "
            f"{least} are needed. Record a few minutes, and check --dt."
        )


def _simulated(problem: Problem, around: Policy | Sequence[Episode]) -> Simulated:
    """The simulator's own runs if there is one, with more of them; or else its logs."""
    if problem.world is None:
        episodes = thinned(_driven(problem.sim), MOST_ROWS)
        return Simulated(episodes, np.zeros((len(episodes), 0)))
    # Long, calm runs would crowd out the rest.
    own = [e.part(0, 3 * LONGEST_RUN) for e in problem.sim[len(problem.sim) - len(problem.drawn) :]]
    missing = max(SIMULATED_ROWS - sum(map(len, own)), SIMULATED_ROWS // 4)
    more = broad_runs(problem.world, around, problem.seed, "twin", missing, MOST_WAVES, LONGEST_RUN)
    runs = Broad(own + more.episodes, [*problem.drawn, *more.drawn])
    ranges = problem.world.parameters.ranges if problem.world.parameters else {}
    return Simulated(runs.episodes, np.array([_scaled(drawn, ranges) for drawn in runs.drawn]))


def _scaled(drawn: Mapping[str, float], ranges: Mapping[str, tuple[float, float]]) -> list[float]:
    return [(2 * drawn[n] - low - high) / (high - low or 1) for n, (low, high) in ranges.items()]


def _split(simulated: Simulated, rng: np.random.Generator) -> tuple[Simulated, Simulated]:
    """Hold out a tenth of the episodes. A few long ones are cut up first."""
    if len(simulated.episodes) < 20:
        pieces = [
            Episode(obs, act)
            for e in simulated.episodes
            for obs, act in zip(np.array_split(e.obs, 20), np.array_split(e.act, 20), strict=True)  # type: ignore[arg-type]
            if len(obs) > 1
        ]
        simulated = Simulated(pieces, np.zeros((len(pieces), 0)))
    order = rng.permutation([n for n, e in enumerate(simulated.episodes) if len(e) > 1])
    return simulated.part(order[len(order) // 10 :]), simulated.part(order[: len(order) // 10])


def _default(world: World | None) -> World | None:
    if world is None or world.parameters is None:
        return None
    try:
        return world.parameters.reopen({})
    except CrossgapError:  # it has no defaults, so the middle of each range stands for them
        return None


def _matching(
    model: Model,
    ours: Float[np.ndarray, " parameters"],
    theirs: Float[np.ndarray, " parameters"],
    clean: Rows,
    wish: Rows,
) -> Rows:
    """By least squares, the actions under `ours` that come nearest to `wish` under `theirs`."""
    # One shape for every episode, so that the network is compiled once.
    steps = np.resize(
        np.c_[clean, wish],
        (2 ** max(len(wish) - 1, 255).bit_length(), clean.shape[1] + wish.shape[1]),
    )
    rows, wanted = (input_rows(steps, values, model.dynamics.depth) for values in (ours, theirs))
    short = (model.predict(wanted) - model.predict(rows)) / model.change
    levers = model.slopes(rows)[clean.shape[1] : steps.shape[1]].swapaxes(0, 1) / model.change
    moments = levers @ levers.swapaxes(1, 2)
    moments += 0.01 * np.diag(np.einsum("raa->a", moments) / len(moments) + 1e-20)
    return wish + np.linalg.solve(moments, levers @ short[..., None])[: len(wish), :, 0]
