import tomllib

import numpy as np
import pytest
import tomli_w
from scipy.spatial.transform import Rotation

from crossgap.channels import Spec
from crossgap.errors import CrossgapError
from crossgap.logs.episode import Episode
from crossgap.logs.load import load_logs
from crossgap.logs.mapping import Mapping
from crossgap.logs.roles import detect_roles

LOG = {
    "time": np.arange(6) * 0.1,
    "mode": [0, 2, 2, 2, 0, 2],
    "hip": [9, 1, 2, 3, 9, 4],
    "knee": [9, 10, 20, 30, 9, 40],
    "cmd": np.array([[np.nan] * 2, [1, -1], [2, -2], [3, -3], [np.nan] * 2, [4, -4]]),
}
JOB = """
active = { field = "mode", equals = 2 }
[[obs]]
name = "joints"
fields = ["hip", "knee"]
offset = [-1, 0]
scale = [2, 0.1]
clip = [0, 3.5]
history = 2
[[obs]]
name = "total"
transform = "terms.py:total"
[[obs]]
name = "last"
role = "previous_action"
[[act]]
name = "torque"
fields = ["cmd"]
"""


def mapped(tmp_path, job, log=LOG):
    (tmp_path / "terms.py").write_text("def total(log):\n    return log['hip'] + log['knee']\n")
    mapping = Mapping.from_settings(tomllib.loads(job), tmp_path).bind(log)
    return mapping, load_logs(log, Spec(mapping.obs, mapping.act), mapping)


def test_terms_build_the_worked_values(tmp_path):
    mapping, logs = mapped(tmp_path, JOB)

    assert mapping.obs == (*(f"joints.{i}" for i in range(4)), "total.0", "last.0", "last.1")
    assert mapping.roles == {"last.0": "previous_action", "last.1": "previous_action"}
    assert [episode.obs.tolist() for episode in logs.episodes] == [
        [[0, 1, 0, 1, 11, 0, 0], [0, 1, 2, 2, 22, 1, -1], [2, 2, 3.5, 3, 33, 2, -2]],
        [[3.5, 3.5, 3.5, 3.5, 44, 0, 0]],
    ]
    assert logs.episodes[0].act.tolist() == [[1, -1], [2, -2], [3, -3]]
    assert [one.split(" (")[0][-9:] for one in logs.findings] == ["silent: 1", "active: 1"]


def test_resolved_settings_give_the_same_mapping_from_any_folder(tmp_path):
    mapping, _ = mapped(tmp_path, 'time_unit = "s"\n' + JOB.replace("history = 2", "tare = true"))
    written = tomllib.loads(tomli_w.dumps(mapping.to_settings()))
    assert Mapping.from_settings(written, tmp_path / "elsewhere").bind(LOG) == mapping


def test_each_episode_is_tared_by_its_own_start_even_across_a_dropout(tmp_path):
    time = np.r_[0:30, 60:90] * 0.1
    log = [{"time": time, "f": bias + np.r_[1, -1, np.full(58, 5)]} for bias in (3, -7)]
    _, logs = mapped(tmp_path, '[[obs]]\nname = "f"\nfield = "f"\ntare = 0.2', log)
    assert [episode.obs[[0, -1], 0].tolist() for episode in logs.episodes] == [[1, 5], [5, 5]] * 2


@pytest.mark.parametrize("form", ["as_quat", "as_rotvec"])
def test_gravity_compensation_recovers_the_force_on_a_turning_tool(tmp_path, form):
    rng = np.random.default_rng(0)
    poses, external = Rotation.random(50, rng), np.vstack([np.zeros(3), rng.normal(size=(49, 3))])
    # The sensor feels the load and the tool's weight in its own frame, on top of a bias.
    felt = np.einsum("tji,tj->ti", poses.as_matrix(), external - [0, 0, 1.7 * 9.81])
    felt += [3, 2, 1]
    log = {"time": np.arange(50) * 0.1, "force": felt, "pose": getattr(poses, form)()}
    orientation = [f"pose.{i}" for i in range(log["pose"].shape[1])]
    job = f"""[[obs]]
        name = "force"
        fields = ["force"]
        tare = true
        gravity = {{ mass = 1.7, orientation = {orientation} }}"""
    np.testing.assert_allclose(mapped(tmp_path, job, log)[1].episodes[0].obs, external, atol=1e-6)


def test_files_with_no_header_or_the_same_columns_can_be_named(tmp_path):
    for topic, value in (("odom", 1), ("cmd", 2)):
        (tmp_path / f"run-{topic}.csv").write_text(f"0,{value}\n20,{value}\n40,{value}\n")
    job = """columns = ["tick", "x"]
        time = "tick"
        time_unit = "ms"
        obs = [{ name = "speed", field = "*odom.csv:x" }]
        act = [{ name = "wanted", field = "*cmd.csv:x" }]"""
    _, logs = mapped(tmp_path, job, tmp_path)
    assert np.c_[logs.episodes[0].obs, logs.episodes[0].act].tolist() == [[1, 2]] * 3
    assert logs.dt == 0.02


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("history", "histroy", "nearest valid keys are 'history'"),
        ('"knee"]', '"kne"]', "nearest names to 'kne' are 'knee'"),
        ("[-1, 0]", "[1, 2, 3]", "has 2 values, but its offset has 3"),
        ("history = 2", "history = 0", "whole number"),
        ("[0, 3.5]", "[3, 1]", r"\[low, high\]"),
        ("py:total", "py:totl", "no function 'totl'"),
        ("terms.py", "trems.py", "file that exists"),
        ("equals = 2", "equals = 7", "not active"),
        ("equals = 2", "equals = 0", "'cmd.0' is NaN"),
        ('"previous_action"', '"last"', "'command' or 'previous_action'"),
        ('"total"', '"joints"', "two terms"),
    ],
)
def test_a_mistake_in_the_mapping_is_named(tmp_path, old, new, message):
    with pytest.raises(CrossgapError, match=message):
        mapped(tmp_path, JOB.replace(old, new))


def test_commands_and_previous_actions_are_told_from_sensors():
    rng, time, episodes = np.random.default_rng(0), np.arange(400), []
    for _ in range(6):
        act = rng.normal(size=(400, 2))
        channels = {
            "last": np.r_[0, act[:-1, 1]].round(5),
            "older": np.r_[0, 0, act[:-2, 0]],
            "goal": np.full(400, rng.uniform()),
            "speed": np.repeat(rng.uniform(-1, 1, 4), 100),
            "gear": np.repeat(rng.choice([-0.5, 0.0, 0.5, 1.0], 8), 50),
            "motor": np.r_[0, act[:-1, 0]] + rng.normal(0, 0.02, 400),
            "dead": np.full(400, 3.3),
            "stuck": rng.normal(size=400)[np.minimum(time, 60)],
            "coarse": np.round(3 * np.sin(time / 90 + rng.uniform(0, 6))) * 0.1,
            "slow": np.sin(time // 20 / 9 + rng.uniform(0, 6)),
            "contact": time // 40 % 2,
            "thermometer": np.full(400, rng.integers(40, 43) / 2),
        }
        episodes.append(Episode(np.column_stack([*channels.values()]).astype("f"), act.astype("f")))
    commands = dict.fromkeys(["older", "goal", "speed", "gear"], "command")
    assert detect_roles(episodes, Spec(tuple(channels))) == {"last": "previous_action"} | commands
