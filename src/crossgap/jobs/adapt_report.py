"""The sections of adapt's report."""

import numpy as np

from crossgap.learn.clone import action_scale
from crossgap.learn.problem import Candidate, Problem
from crossgap.report import adapt_plots
from crossgap.report.adapt_plots import MOST_PANELS
from crossgap.report.page import Section

# Enough of the real logs to compare two policies on.
EPISODES_RUN, STEPS_RUN, STEPS_DRAWN = 32, 5000, 600


def sections(problem: Problem, candidate: Candidate) -> list[Section]:
    spec = problem.expert.spec
    sim, real = (
        np.concatenate([episode.obs for episode in side]) for side in (problem.sim, problem.real)
    )
    noise = {
        effect.channel: effect for effect in candidate.effects if effect.kind == "sensor_noise"
    }
    translated = candidate.figures.get("translated_channels", ())
    rows = [["Channel", "Simulator", "Robot", "Extra noise on the robot", "Treatment"]]
    for name, simulated, measured in zip(spec.obs, sim.T, real.T, strict=True):
        treatment = "translated" if name in translated else "left alone"
        rows.append([
            name,
            *(f"{side.mean(dtype=float):.3g} ± {side.std(dtype=float):.3g}" for side in (simulated, measured)),
            f"{noise[name].value:.2g} {noise[name].unit}" if name in noise else "",
            f"exact: {spec.roles[name].replace('_', ' ')}" if name in spec.roles else treatment,
        ])  # fmt: skip
    drawn = sorted(
        sorted(range(len(spec.obs)), key=lambda index: spec.obs[index] not in translated)[
            :MOST_PANELS
        ]
    )
    found = [
        Section(
            "Simulated against real channels",
            f"Means and standard deviations over {len(sim):,} simulated and {len(real):,} real rows, "
            "and the share of rows at each value. Different behaviour moves these too.",
            rows,
            adapt_plots.distributions(spec, drawn, sim, real),
        )
    ]
    if candidate.examples:
        text = "A typical held-out window. The student learns to act on the translated one as the expert does on the simulated one."
        found.append(
            Section(
                "A window before and after",
                text,
                figure=adapt_plots.translation(spec, drawn, *candidate.examples),
            )
        )
    if candidate.policy:
        readings = [episode.obs[:STEPS_RUN] for episode in problem.real[:EPISODES_RUN]]
        expert, student = problem.expert.run(readings), candidate.policy.run(readings)
        scale = action_scale(problem.expert, np.concatenate(expert))
        jumps = [
            np.abs(np.concatenate([np.diff(run, axis=0) for run in runs])).mean(axis=0) / scale
            for runs in (expert, student)
        ]
        apart = np.abs(np.concatenate(student) - np.concatenate(expert)).mean(axis=0) / scale
        rows = [
            ["Action", "Expert's change per step", "Student's change per step", "Between the two"]
        ]
        rows += [
            [name, *(f"{value:.1%}" for value in values)]
            for name, *values in zip(spec.act, *jumps, apart, strict=True)
        ]
        shown = int(np.argmax([min(len(run), STEPS_DRAWN) for run in readings]))
        figure = adapt_plots.actions(
            spec, expert[shown][:STEPS_DRAWN], student[shown][:STEPS_DRAWN]
        )
        text = "Both policies on the robot's recorded readings. The table has means, as shares of each action's range."
        found.append(Section("The expert's actions against the student's", text, rows, figure))
    return found
