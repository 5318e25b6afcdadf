"""A reader per format. Each is imported only when a file needs it."""

import importlib

from crossgap.logs.recording import Reader

BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".dat", ".txt", ".log", ".gz"), "text"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".bag", ".db3", ".mcap"), "rosbag"),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), "hdf5"),
    **dict.fromkeys((".npz", ".npy"), "npz"),
    ".mat": "matlab",
    ".tdms": "tdms",
}

# A folder that holds one of these files is a single log.
BY_MARKER = {"metadata.yaml": "rosbag", "meta/info.json": "lerobot"}


def reader(name: str) -> Reader:
    return importlib.import_module(f"{__name__}.{name}").read
