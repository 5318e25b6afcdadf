"""ROS 1 bags, and ROS 2 bags in SQLite or MCAP. The clock is the recorder's."""

import itertools
import tempfile
from array import array
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from crossgap.errors import CrossgapError
from crossgap.logs.readers.ros_messages import Flattener
from crossgap.logs.recording import PEEK_ROWS, Recording, Request, Stream

# Text logs and the middleware's own events hold numbers, but no measurements.
_HOUSEKEEPING = ("rcl_interfaces/", "rosgraph_msgs/msg/Log", "rosbag2_interfaces/")
_DEFINE = 'Point to its .msg files in job.toml: messages = "path/to/package"'


def read(path: Path, request: Request) -> list[Recording]:
    journals = path.glob("*.db3-wal") if path.is_dir() else [path.with_name(f"{path.name}-wal")]
    for journal in (one for one in journals if one.exists() and one.stat().st_size):
        raise CrossgapError(
            f"Some of its messages are still in {journal.name}, as the recorder did not close it. "
            'On a copy, run: sqlite3 BAG.db3 "PRAGMA wal_checkpoint(TRUNCATE)".'
        )
    with tempfile.TemporaryDirectory(prefix="crossgap-") as scratch:
        # rosbags goes by the suffix, and puts the path into a URI without escaping it.
        link = Path(scratch, "bag" if path.is_dir() else f"bag{path.suffix.lower()}")
        if any(mark in str(path) for mark in "#?%") or path.suffix != link.suffix:
            link.symlink_to(path.resolve())
        bag = AnyReader(
            [link if link.exists() else path],
            default_typestore=_LazyTypes(path, request),  # type: ignore[arg-type]
        )
        with bag:
            return [_read_topics(bag, request)]


class _LazyTypes:
    """Definitions for a bag that carries none. They take a while to build, and few bags ask."""

    def __init__(self, path: Path, request: Request) -> None:
        self._folder = request.messages or (path if path.is_dir() else None)

    @property
    def fielddefs(self) -> dict:
        definitions = dict(get_typestore(Stores.LATEST).fielddefs)
        for file in sorted(self._folder.rglob("*.msg")) if self._folder else ():
            package = file.parent.parent if file.parent.name == "msg" else file.parent
            name = f"{package.name}/msg/{file.stem}"
            definitions |= get_types_from_msg(file.read_text(encoding="utf-8-sig"), name)
        return definitions


def _read_topics(bag: AnyReader, request: Request) -> Recording:
    topics: dict[str, tuple[Flattener, array]] = {}
    connections: list[Connection] = []
    notes = []
    for topic, info in bag.topics.items():
        msgtype = info.connections[0].msgtype
        if not info.msgcount or not request.wants(topic) or msgtype.startswith(_HOUSEKEEPING):
            continue
        if fault := _unreadable(bag, info.connections):
            if request.channels is not None:
                raise CrossgapError(f"The topic {topic} cannot be read: {fault}. {_DEFINE}.")
            notes.append(f"The topic {topic} was passed over: {fault}. {_DEFINE}")
        elif flattener := Flattener(topic, msgtype, bag.typestore, request):
            topics[topic] = flattener, array("q")
            connections += info.connections

    messages = bag.messages(connections) if connections else iter(())
    if request.peek:
        firsts = (itertools.islice(bag.messages([one]), PEEK_ROWS) for one in connections)
        messages = iter(sorted(itertools.chain(*firsts), key=lambda message: message[1]))
    for connection, stamp, raw in messages:
        flattener, stamps = topics[connection.topic]
        flattener.add(bag.deserialize(raw, connection.msgtype), len(stamps))
        stamps.append(stamp)

    streams = []
    for topic, (flattener, stamps) in topics.items():
        listed = sum(one.msgcount for one in connections if one.topic == topic)
        if len(stamps) < listed and not request.peek:
            raise CrossgapError(
                f"It lists {listed} messages on {topic}, but holds {len(stamps)}. It looks cut "
                "off: copy it again, or rebuild its index with `ros2 bag reindex`."
            )
        channels, sparse = flattener.columns(len(stamps))
        if channels:
            streams.append(Stream(np.frombuffer(stamps, np.int64) / 1e9, channels, sparse))
    return Recording(streams, notes=tuple(notes))


def _unreadable(bag: AnyReader, connections: list[Connection]) -> str | None:
    msgtype = connections[0].msgtype
    types: Typestore = bag.typestore
    if any(connection.msgtype != msgtype for connection in connections):
        return "it carries more than one type of message"
    if msgtype not in types.fielddefs:
        return f"the bag does not define {msgtype}"
    if not connections[0].msgdef.data:
        try:
            for _, _, raw in itertools.islice(bag.messages(connections), 1):
                bag.deserialize(raw, msgtype)
        except (AnyReaderError, KeyError):
            return f"its messages do not fit the definition of {msgtype} at hand"
    return None
