import json
import shutil
import sqlite3

import h5py
import nptdms
import numpy as np
import polars as pl
import pytest
import scipy.io
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from crossgap.channels import Spec
from crossgap.errors import CrossgapError
from crossgap.jobs.inspect import inspect
from crossgap.logs.findings import Findings
from crossgap.logs.load import load_logs, stated_spec
from crossgap.logs.mapping import Mapping
from crossgap.logs.recording import Request
from crossgap.logs.sources import read_recordings

TIME = np.arange(40) * 0.02
Q = np.random.default_rng(0).normal(size=(40, 2))
CUSTOM = "float64[2] q\nstring note\n"


def write_bag(path, kind):
    """A custom message, and joint states whose order keeps changing."""
    types = get_typestore(Stores.ROS1_NOETIC if kind == "bag" else Stores.LATEST)
    types.register(get_types_from_msg(CUSTOM, "rig/msg/State"))
    make = types.types
    stamp = {"stamp": make["builtin_interfaces/msg/Time"](0, 0), "frame_id": ""}
    if kind == "bag":
        writer, serialize, stamp["seq"] = rosbag1.Writer(path), types.serialize_ros1, 0
    else:
        plugin = rosbag2.StoragePlugin["MCAP" if kind == "mcap" else "SQLITE3"]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        serialize = types.serialize_cdr
    with writer:
        topics = {"/state": "rig/msg/State", "/joints": "sensor_msgs/msg/JointState"}
        connections = [writer.add_connection(*topic, typestore=types) for topic in topics.items()]
        for row, q in enumerate(Q):
            order = [row % 2, 1 - row % 2]
            names, header = (
                [["hip", "knee"][i] for i in order],
                make["std_msgs/msg/Header"](**stamp),
            )
            joints = make[topics["/joints"]](header, names, q[order], np.zeros(0), np.zeros(0))
            for one, message in zip(
                connections, (make[topics["/state"]](q, "x"), joints), strict=True
            ):
                writer.write(one, 10**18 + row * 20_000_000, serialize(message, one.msgtype))
    return path


def write_tdms(path):
    timing = {"wf_increment": 0.02, "wf_start_offset": 0.0}
    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment([nptdms.ChannelObject("q", str(i), Q[:, i], timing) for i in (0, 1)])


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["time"], file["q"], file["camera"] = TIME, Q, np.zeros((40, 32, 32, 3), np.uint8)


def write_matlab_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["time"], file["q"] = TIME[None], Q.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "run.npz": lambda path: np.savez_compressed(path, time=TIME, q=Q),
    "run.h5": write_hdf5,
    "run.mat": lambda path: scipy.io.savemat(path, {"t": TIME, "q": Q.T}, do_compression=True),
    "new.mat": write_matlab_73,
    "run.tdms": write_tdms,
    "run.parquet": lambda path: pl.DataFrame({"time": TIME, "q": Q}).write_parquet(path),
    "run.bag": lambda path: write_bag(path, "bag"),
    "run.mcap": lambda path: next(write_bag(path.with_name("b"), "mcap").glob("*.mcap")).rename(
        path
    ),
    "run.db3": lambda path: next(write_bag(path.with_name("b"), "db3").glob("*.db3")).rename(path),
}


def read_q(path):
    stem = "/state.q" if path.suffix in (".bag", ".mcap", ".db3") else "q"
    return load_logs(path, Spec(obs=(f"{stem}.0", f"{stem}.1")))


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_what_its_library_wrote(tmp_path, name):
    WRITERS[name](tmp_path / name)
    logs = read_q(tmp_path / name)
    np.testing.assert_array_equal(logs.episodes[0].obs, Q.astype(np.float32))
    assert logs.dt == 0.02


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_file_is_read_whole_or_refused(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    data = path.read_bytes()
    for end in np.random.default_rng(0).integers(0, len(data), 15):
        path.write_bytes(data[:end])
        try:
            found = read_q(path).episodes[0].obs
        except CrossgapError as error:
            assert name in str(error)
        else:
            np.testing.assert_array_equal(found, Q.astype(np.float32))


@pytest.mark.parametrize("name", WRITERS)
def test_a_corrupted_file_never_ends_in_a_traceback(tmp_path, name):
    path, rng = tmp_path / name, np.random.default_rng(1)
    WRITERS[name](path)
    data = path.read_bytes()
    for start in rng.integers(0, len(data) - 4, 15):
        path.write_bytes(data[:start] + rng.bytes(4) + data[start + 4 :])
        try:
            episodes = read_q(path).episodes
        except CrossgapError:
            continue
        assert all(np.isfinite(episode.obs).all() for episode in episodes)


@pytest.mark.parametrize("kind", ["bag", "mcap", "db3"])
def test_joint_states_are_matched_by_name_and_bags_stay_unchanged(tmp_path, kind):
    (folder := tmp_path / "trial #3").mkdir()
    write_bag(tmp_path / f"run.{kind}", kind).rename(folder / ("a.bag" if kind == "bag" else "a"))
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    logs = load_logs(folder, Spec(obs=("/joints.position.hip", "/joints.position.knee")))

    np.testing.assert_array_equal(logs.episodes[0].obs, Q.astype(np.float32))
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before
    with pytest.raises(CrossgapError, match=r"nearest.*position\.hip"):
        load_logs(folder, Spec(obs=("/joints.position.0",)))


def test_a_bag_with_no_definitions_takes_them_from_msg_files(tmp_path):
    WRITERS["run.db3"](path := tmp_path / "run.db3")
    with sqlite3.connect(path) as database:
        database.execute("DELETE FROM message_definitions")
    database.close()
    (tmp_path / "rig/msg").mkdir(parents=True)
    (tmp_path / "rig/msg/State.msg").write_text(CUSTOM)

    with pytest.raises(CrossgapError, match="does not define rig/msg/State"):
        read_q(path)
    mapping = Mapping.from_settings({"messages": "rig"}, tmp_path)
    logs = load_logs(path, Spec(obs=("/state.q.1",)), mapping)
    np.testing.assert_array_equal(logs.episodes[0].obs[:, 0], Q[:, 1].astype(np.float32))


def test_numbered_hdf5_groups_are_episodes(tmp_path):
    with h5py.File(tmp_path / "demos.hdf5", "w") as file:
        for index in (10, 2):
            file[f"data/demo_{index}/obs/q"], file[f"data/demo_{index}/actions"] = Q + index, -Q
    spec = Spec(("obs.q.1",), ("actions.0",), 0.05)
    episodes = load_logs(tmp_path, spec).episodes
    np.testing.assert_allclose([e.obs[:, 0] for e in episodes], Q[:, 1] + [[2], [10]], rtol=1e-6)


def test_a_lerobot_dataset_binds_by_motor_name_or_by_number(tmp_path):
    for folder in ("meta", "data/chunk-000"):
        (tmp_path / folder).mkdir(parents=True)
    features = {"observation.state": {"shape": [2], "names": {"motors": ["pan", "lift"]}}}
    (tmp_path / "meta/info.json").write_text(json.dumps({"fps": 50, "features": features}))
    columns = {"timestamp": np.tile(TIME[:20], 2).astype("f"), "episode_index": [0] * 20 + [1] * 20}
    frame = pl.DataFrame({"observation.state": Q.tolist(), "action": (-Q).tolist(), **columns})
    frame.write_parquet(tmp_path / "data/chunk-000/file-000.parquet")

    named = load_logs(tmp_path, Spec(("observation.state.lift",), dt=0.02)).episodes
    stated = load_logs(tmp_path, stated_spec(tmp_path)).episodes

    np.testing.assert_allclose(named[1].obs, Q[20:, 1:], rtol=1e-6)
    np.testing.assert_allclose(np.c_[stated[0].obs, stated[0].act], np.c_[Q, -Q][:20], rtol=1e-6)


def test_an_array_of_objects_is_never_unpickled(tmp_path):
    class Bomb:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    np.savez(tmp_path / "run.npz", time=TIME, q=np.array([Bomb(), Bomb()]))
    with pytest.raises(CrossgapError, match="pickle"):
        read_q(tmp_path / "run.npz")
    assert not (tmp_path / "unpickled").exists()


def test_nesting_past_the_limit_is_refused(tmp_path):
    with h5py.File(tmp_path / "deep.h5", "w") as file:
        file["a/" * 40 + "q"] = Q
    with pytest.raises(CrossgapError, match="levels of nesting"):
        inspect(tmp_path / "deep.h5")


def test_other_peoples_logs_give_their_published_values(shared_data, tmp_path):
    folder = shutil.copytree(shared_data / "log_formats", tmp_path / "logs")
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)
    before = {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
    expected = json.loads((folder / "expected.json").read_text())

    for file, entry in expected.items():
        recordings = list(read_recordings(folder / file, Request(), Findings()))
        for label, facts in entry["streams"].items():
            recording = recordings[int(label[-2]) - 1 if label.endswith("}") else 0]
            for channel, values in facts["channels"].items():
                name = channel if label == "table" else f"{label}.{channel}"
                name = f"Y_id.{int(channel[-1]) - 1}" if label.endswith("}") else name
                (stream,) = (one for one in recording.streams if name in one.channels)
                found = stream.channels[name][~np.isnan(stream.channels[name])]
                assert (len(stream), len(found)) == (facts["rows"], values["values"])
                assert [found[0], found.mean()] == pytest.approx([values["first"], values["mean"]])
                ends = [facts["first_time_s"], facts["last_time_s"]]
                assert stream.time[[0, -1]] == pytest.approx(ends, rel=0, abs=1e-6)
    assert len(expected) == 12
    assert {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")} == before


def test_transforms_go_by_their_frame(tmp_path):
    types = get_typestore(Stores.LATEST)
    make = {name.rpartition("/")[2]: kind for name, kind in types.types.items()}

    def moved(frame, x):
        pose = make["Transform"](make["Vector3"](x, 0, 0), make["Quaternion"](0, 0, 0, 1))
        return make["TransformStamped"](make["Header"](make["Time"](0, 0), "map"), frame, pose)

    with rosbag2.Writer(tmp_path / "bag", version=9) as writer:
        topic = writer.add_connection("/tf", "tf2_msgs/msg/TFMessage", typestore=types)
        for row in range(6):
            message = make["TFMessage"]([moved("wheel", -1)] * (row % 2) + [moved("tool", row)])
            writer.write(topic, row * 10**7, types.serialize_cdr(message, topic.msgtype))

    logs = load_logs(tmp_path, Spec(("/tf.transforms.tool.transform.translation.x",)))
    assert logs.episodes[0].obs[:, 0].tolist() == [0, 1, 2, 3, 4, 5]
