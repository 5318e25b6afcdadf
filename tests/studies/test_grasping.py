import json

import numpy as np
import polars as pl
import pytest

import crossgap
from crossgap.studies.grasping import data, plan, run, runs
from crossgap.tasks.grasping import nico


def test_scores_show_a_pull_to_the_centre():
    poses = nico.any_poses(4000, np.random.default_rng(0))
    truth = poses[nico.hands(poses).valid]
    exact, halfway = (
        runs.scores(one, truth) for one in (truth + 1e-6, (truth + truth.mean(axis=0)) / 2)
    )
    assert (exact["distance_cm"], exact["valid"], exact["reach"]) == pytest.approx(
        (0, 1, 1), abs=1e-3
    )
    assert halfway["reach"] == pytest.approx(0.5, abs=0.05) and halfway["outer_over_centre"] > 2
    assert halfway["loss"] == pytest.approx(1.50e-3 / 4, rel=0.05)


def test_the_papers_sets_vary_in_one_thing_each(tmp_path):
    sets, tables = data.Data(plan.Plan(images=12), 0, tmp_path), {}
    for name in plan.SIMULATED:
        for folder, piece in sets.pieces(name).items():
            folder.mkdir(parents=True)
            piece(folder)
        images = sets.load(name).images.astype(float)
        # The table's colour, and the row at which it ends.
        tables[name] = (
            np.median(images[:, 40:70, 20:140], axis=(1, 2)).std(axis=0).mean(),
            (images[:, 60:, 80, 0] > 110).sum(axis=1).std(),
        )
    assert tables["canonical"][0] < 1 and tables["canonical"][1] < 3
    assert tables["colours"][0] > 10 > tables["angles"][0] and tables["angles"][1] > 3


def test_the_study_resumes_and_judges_each_claim(tmp_path, monkeypatch):
    """With made-up scores, in which more canonical images transfer worse."""
    calls = []

    def scores(distance):
        places = np.random.default_rng(0).random((2, 5, 2)).tolist()
        measures = dict(
            loss=distance / 1e4, distance_cm=distance, flat_cm=1, valid=1, reach=0.5, flagged=0
        )
        return measures | dict(outer_over_centre=2, places=places)

    def papers_run(_, row, repeat, __):
        calls.append(row)
        if len(calls) == 9:
            raise KeyboardInterrupt
        worse = row.tested == plan.ACROSS and row.data == plan.CANONICAL
        return scores(
            5
            + repeat / 10
            + worse * (1 + row.size)
            - (row == plan.Row(plan.ACROSS, plan.ANGLES, 1))
        )

    trial = dict(plan.WINNERS[plan.CANONICAL]._asdict(), loss=0.1, pruned=False, best=True)
    monkeypatch.setattr("crossgap.work.parallel._cores", lambda: [0])
    monkeypatch.setattr(run, "QUICK", plan.Plan(4, 4, 1, 2))
    monkeypatch.setattr(runs, "papers_run", papers_run)
    monkeypatch.setattr(runs, "own_search", lambda *_: [trial])
    monkeypatch.setattr(
        runs, "default_run", lambda *_: dict.fromkeys((*plan.WINNERS, plan.EMPTY), scores(2.5))
    )
    with pytest.raises(KeyboardInterrupt):
        crossgap.study(name="grasping", quick=True, out=tmp_path / "out")
    result = crossgap.study(name="grasping", quick=True, out=tmp_path / "out")
    assert (
        len(calls) == 2 * len(plan.ROWS) + 1 and "best recipe (angles 2) 4.05" in result.summary()
    )
    claims = json.loads((tmp_path / "out/report.json").read_text())["claims"]
    assert (
        claims["More canonical images transfer worse"]
        and claims["Randomisation softens the harm of more images"]
    )
    assert (
        not claims["The smallest colour set transfers best"]
        and not claims["More canonical images shorten the distance"]
    )
    assert len(pl.read_csv(tmp_path / "out/trials.csv")) == 2 * len(plan.ROWS) + 4
