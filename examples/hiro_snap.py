"""Adapt a phase classifier from simulated to real snap assemblies.

    python examples/hiro_snap.py DATA_FOLDER

The folder holds runs.csv, sim/ and real/, derived from Juan Rojas and colleagues' databases
REAL_HIRO_ONE_SA_SUCCESS and SIM_HIRO_ONE_SA_SUCCESS (Open Database License 1.0). `crossgap adapt`
gets the odd-numbered real runs without their `phase` column; the even ones are the test.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import optax
import polars as pl

from crossgap.channels import Spec
from crossgap.learn.exporting import export_network
from crossgap.learn.initial import new_mlp
from crossgap.learn.supervised import fit
from crossgap.policy.load import load_policy
from crossgap.policy.mlp import Activation, Mlp, Rescale
from crossgap.report.text import aligned
from crossgap.stats.intervals import mean_interval

WRENCH = ("fx", "fy", "fz", "tx", "ty", "tz")
PHASES = ("approach", "alignment", "insertion", "mating")


def read_group(folder, group):
    files = pl.read_csv(folder / "runs.csv").filter(pl.col("group") == group)["file"]
    return [pl.read_csv(folder / file, infer_schema_length=None) for file in files]


def wrench(runs):
    return [run.select(WRENCH).to_numpy().astype(np.float32) for run in runs]


def phases(runs):
    return np.concatenate([run["phase"].to_numpy() for run in runs])


def weighted_cross_entropy(network, rows, _):
    readings, labels, weights = rows
    return (
        weights * optax.softmax_cross_entropy_with_integer_labels(network(readings), labels)
    ).mean()


def train_classifier(sim, seed):
    """One wrench reading in, four probabilities out; every phase weighs the same."""
    rng, readings, labels = np.random.default_rng(seed), np.concatenate(wrench(sim)), phases(sim)
    weights = (len(labels) / len(PHASES) / np.bincount(labels))[labels]
    normaliser = Rescale(-readings.mean(axis=0), 1 / readings.std(axis=0))
    network = Mlp((normaliser, *new_mlp((len(WRENCH), 32, 32, len(PHASES)), rng, "relu").layers))
    network = fit(
        network,
        weighted_cross_entropy,
        (readings, labels, weights),
        rng,
        steps=2000,
        batch=256,
        rate=3e-3,
        label="",
    )
    return export_network(
        Mlp((*network.layers, Activation("softmax"))), Spec(WRENCH, PHASES), wrench(sim)[:1]
    )


def adapt(classifier, sim, real, seed):
    with tempfile.TemporaryDirectory() as scratch:
        classifier.save(Path(scratch, "classifier.onnx"))
        for name, runs in (("sim", sim), ("real", real)):
            Path(scratch, name).mkdir()
            for index, run in enumerate(runs):
                run.drop("phase").write_csv(Path(scratch, name, f"{index}.csv"))
        command = (
            f"adapt --policy classifier.onnx --sim sim --real real --out adapted --seed {seed}"
        )
        subprocess.run(
            [sys.executable, "-m", "crossgap", *command.split()],
            cwd=scratch,
            check=True,
            stdout=sys.stderr,
        )
        return load_policy(Path(scratch, "adapted", "policy.onnx"))


def scores(policy, readings, labels):
    """Accuracy, balanced accuracy, and each phase's recall."""
    right = np.concatenate(policy.run(readings)).argmax(axis=1) == labels
    recalls = [right[labels == phase].mean() for phase in range(len(PHASES))]
    return [right.mean(), np.mean(recalls), *recalls]


def compare(folder, seeds):
    # Only in `real_a` are all four phases labelled; `sim_2012` is another set-up.
    sim, real = read_group(folder, "sim_2016"), read_group(folder, "real_a")
    unlabelled, test = real[::2], real[1::2]
    source, target = np.concatenate(wrench(sim)), np.concatenate(wrench(unlabelled))
    z_scored = [
        (run - target.mean(axis=0)) / target.std(axis=0) * source.std(axis=0) + source.mean(axis=0)
        for run in wrench(test)
    ]
    results = {"unadapted": [], "z-scored": [], "adapted": []}
    for seed in range(seeds):
        classifier = train_classifier(sim, seed)
        results["unadapted"].append(scores(classifier, wrench(test), phases(test)))
        results["z-scored"].append(scores(classifier, z_scored, phases(test)))
        results["adapted"].append(
            scores(adapt(classifier, sim, unlabelled, seed), wrench(test), phases(test))
        )
    return {name: np.array(rows) for name, rows in results.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    results = compare(arguments.folder, arguments.seeds)
    for baseline in ("unadapted", "z-scored"):
        results[f"adapted less {baseline}"] = results["adapted"] - results[baseline]
    rows = [["Classifier", "Accuracy", "Balanced accuracy", "Recall by phase"]]
    for name, values in results.items():
        intervals = [mean_interval(column).text("{:.3f}") for column in values.T[:2]]
        rows.append(
            [name, *intervals, " ".join(f"{recall:.2f}" for recall in values.mean(axis=0)[2:])]
        )
    print(aligned(rows))
    print(f"Means of {arguments.seeds} seeds with 95% intervals, on runs that adapt never saw.")


if __name__ == "__main__":
    main()
