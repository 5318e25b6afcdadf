"""On a real cluster of two nodes, on loopback."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import crossgap
from crossgap.errors import CrossgapError
from crossgap.learn.initial import new_mlp
from crossgap.perception import search
from crossgap.policy.export import export
from crossgap.work import cluster
from crossgap.work.parallel import resumable_map

os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
ray = pytest.importorskip("ray")


@pytest.fixture(scope="module")
def address():
    from ray.cluster_utils import Cluster

    nodes = Cluster()
    for _ in range(2):
        nodes.add_node(
            num_cpus=1, num_gpus=0, object_store_memory=80 * 2**20, include_dashboard=False
        )
    with cluster.on_cluster(nodes.address):  # joined once, so that the tests share their workers
        token = cluster.connected.set(False)
        yield nodes.address
        cluster.connected.reset(token)
    nodes.shutdown()


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_both_nodes_work_and_a_worker_that_dies_loses_nothing(address):
    def piece(folder):
        import time

        import ray

        name = folder.name.split(".")[1]
        with Path("calls").open("a") as calls:
            calls.write(name)
        while len(Path("calls").read_text()) < 2:
            time.sleep(0.05)
        if name == "c" and Path("calls").read_text().count("c") == 1:
            os._exit(1)
        return ray.get_runtime_context().get_node_id()

    with cluster.on_cluster(address):
        nodes = resumable_map(dict.fromkeys(map(Path, "abcd"), piece))
    assert sorted(Path("calls").read_text()) == list("abccd") and len(set(nodes.values())) == 2


def test_a_users_error_arrives_as_it_was_raised(address):
    def fail(_):
        raise CrossgapError("no such robot")

    with cluster.on_cluster(address), pytest.raises(CrossgapError, match=r"^no such robot$"):
        resumable_map({Path("bad"): fail})


def test_a_node_without_the_folder_is_named(tmp_path):
    with pytest.raises(CrossgapError, match="cannot see"):
        cluster._in_worker(print, tmp_path, tmp_path / "elsewhere/token")


def test_rollouts_match_a_local_run(address):
    policy = export(new_mlp((3, 8, 1), np.random.default_rng(0)), 3)
    settings = dict(env="Pendulum-v1", policy=policy, episodes=70, seed=3)
    here, there = (crossgap.collect(**settings, ray=one).episodes for one in (None, address))
    for ours, theirs in zip(here, there, strict=True):
        assert (ours.obs == theirs.obs).all() and (ours.act == theirs.act).all()
    here, there = (crossgap.evaluate(**settings, ray=one).figures() for one in (None, address))
    assert here == there and not any(Path().iterdir())


def test_renders_match_a_local_run(address):
    shutil.copytree(Path(__file__).parents[2] / "examples/cube", "cube")
    for out, where in (("here", None), ("there", address)):
        crossgap.vision.render(scene="cube/scene.toml", count=2, ray=where, out=out)
    for name in ("labels.csv", "images/000001.png"):
        assert Path("here", name).read_bytes() == Path("there", name).read_bytes()


def test_a_search_matches_a_local_run(address, monkeypatch):
    def load():
        rng = np.random.default_rng(0)
        return rng.integers(256, size=(8, 60, 80, 3), dtype=np.uint8), rng.random((8, 1))

    def searched(where, work):
        with cluster.on_cluster(where):
            return search.search(load, ("x_m",), Path(work), 1, 2, 0, most_epochs=10)

    monkeypatch.setattr("crossgap.work.parallel._cores", lambda: [0])
    monkeypatch.setattr(search, "_POWERS", dict.fromkeys(search._POWERS, (2, 2)))
    assert searched(None, "here") == searched(address, "there")
