"""Time `load_logs` against the bare library reading the same channels, on CSV and on MCAP.

    python benchmarks/read_logs.py --megabytes 1000

Each read runs in a fresh process, after its imports. The best of the repeats is shown.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil

DT = 0.002
COLUMNS = [f"c{index}" for index in range(60)]
ASKED = COLUMNS[5:60:10]
JOINTS = [f"joint{index}" for index in range(12)]
IMU_FIELDS = [f"{part}.{a}" for part in ("angular_velocity", "linear_acceleration") for a in "xyz"]


def write_csv(path, megabytes):
    import polars as pl

    rng, rows = np.random.default_rng(0), 10_000
    with path.open("wb") as file:
        start = 0
        while file.tell() < megabytes * 1e6:
            frame = pl.DataFrame(rng.normal(size=(rows, len(COLUMNS))), COLUMNS, orient="row")
            frame.insert_column(0, pl.Series("time", np.arange(start, start + rows) * DT))
            file.write(frame.write_csv(include_header=not start, float_precision=6).encode())
            start += rows


def write_mcap(path, megabytes):
    """An IMU and joint states at 500 Hz, and a small camera that nobody asks for."""
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store, rng = get_typestore(Stores.LATEST), np.random.default_rng(0)
    make = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}
    header = make["Header"](make["Time"](0, 0), "base")
    vector, zeros = make["Vector3"](*rng.normal(size=3)), np.zeros(9)
    pose = make["Quaternion"](0, 0, 0, 1)
    messages = {
        "/imu": make["Imu"](header, pose, zeros, vector, zeros, vector, zeros),
        "/joint_states": make["JointState"](header, JOINTS, *rng.normal(size=(3, 12))),
        "/camera": make["CompressedImage"](header, "jpeg", rng.integers(0, 256, 20_000, np.uint8)),
    }
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        topics = []
        for topic, message in messages.items():
            connection = writer.add_connection(topic, message.__msgtype__, typestore=store)
            raw = store.serialize_cdr(message, message.__msgtype__)
            topics.append((connection, raw, 16 if topic == "/camera" else 1))
        tick_bytes = sum((len(raw) + 47) / every for _, raw, every in topics)
        for tick in range(int(megabytes * 1e6 / tick_bytes)):
            for connection, raw, every in topics:
                if tick % every == 0:
                    writer.write(connection, 10**18 + tick * round(DT * 1e9), raw)


def bare_csv():
    import polars as pl

    def read(path):
        frame = pl.scan_csv(path).select("time", *ASKED).collect(engine="streaming")
        return len(frame.to_numpy())

    return read


def bare_mcap():
    from rosbags.highlevel import AnyReader

    def read(path):
        imu, joints = [], []
        with AnyReader([path]) as bag:
            asked = [one for one in bag.connections if one.topic != "/camera"]
            for connection, stamp, raw in bag.messages(asked):
                message = bag.deserialize(raw, connection.msgtype)
                if connection.topic == "/imu":
                    w, a = message.angular_velocity, message.linear_acceleration
                    imu.append((stamp, w.x, w.y, w.z, a.x, a.y, a.z))
                else:
                    joints.append((stamp, *message.position.tolist()))
        return min(len(np.array(imu)), len(np.array(joints)))

    return read


def ours(names):
    import crossgap.logs.readers.rosbag
    import crossgap.logs.readers.text  # noqa: F401
    from crossgap.channels import Spec
    from crossgap.logs.load import load_logs

    return lambda path: sum(map(len, load_logs(path, Spec(tuple(names), dt=DT)).episodes))


READERS = {
    "csv bare": bare_csv,
    "csv crossgap": lambda: ours(ASKED),
    "mcap bare": bare_mcap,
    "mcap crossgap": lambda: ours(
        [f"/imu.{field}" for field in IMU_FIELDS] + [f"/joint_states.position.{j}" for j in JOINTS]
    ),
}


def measure(name, path):
    read, process = READERS[name](), psutil.Process()
    before = process.memory_info().rss
    wall, cpu = time.perf_counter(), time.process_time()
    rows = read(path)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in KiB
    print(json.dumps({"wall": wall, "cpu": cpu, "mb": (peak - before) / 1e6, "rows": rows}))


def rows(megabytes=1000, repeats=3):
    print(f"{'':14}{'rows':>10}{'wall s':>9}{'CPU s':>9}{'peak MB':>9}")
    for kind, write, file in (("csv", write_csv, "log.csv"), ("mcap", write_mcap, "bag")):
        with tempfile.TemporaryDirectory() as folder:
            # Elsewhere, because a child process inherits its parent's peak memory.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write, path := Path(folder, file), megabytes).result()
            best = []
            for name in (f"{kind} bare", f"{kind} crossgap"):
                command = [sys.executable, __file__, "--measure", name, path]
                runs = [json.loads(subprocess.check_output(command)) for _ in range(repeats)]
                best.append(one := {key: min(run[key] for run in runs) for key in runs[0]})
                print(
                    f"{name:14}{one['rows']:10}{one['wall']:9.2f}{one['cpu']:9.2f}{one['mb']:9.0f}"
                )
            wall, cpu = (best[1][key] / best[0][key] for key in ("wall", "cpu"))
            print(f"{kind + ' ratio':24}{wall:9.2f}{cpu:9.2f}   target: at most 1.5")
            peer = {"csv": "Polars", "mcap": "rosbags"}[kind]
            yield dict(
                name=f"read_{kind}", ours_s=best[1]["wall"], peer=peer, peer_s=best[0]["wall"]
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(options.measure[0], Path(options.measure[1]))
    list(rows(options.megabytes, options.repeats))


if __name__ == "__main__":
    main()
