"""Reads ROS 2 and ROS 1 bags file by file, needing neither metadata nor type definitions."""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml
import zstandard
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from pansr_core.bags import salvage
from pansr_core.bags.released_messages import OBSTACLE_ARRAY, upgraded
from pansr_core.bags.writer import types
from pansr_core.errors import PansrError
from pansr_core.messages.camera_stream import TRANSPORTS
from pansr_core.messages.images import DEPTH_ENCODINGS
from pansr_core.support.files import natural_order

DEPTH_IMAGE = "sensor_msgs/Image of depths"  # in `Bag.kinds`, so that it is taken for no camera
_SUFFIXES = (".db3", ".mcap", ".bag")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Record(NamedTuple):
    topic: str
    kind: str  # such as sensor_msgs/Image
    time_ns: int  # when it was recorded
    data: bytes


def _format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".zstd")).suffix


def storage_files(path: Path) -> list[Path]:
    """Empty where `path` is no bag."""
    files = sorted(path.iterdir(), key=natural_order) if path.is_dir() else [path]
    found = [
        file
        for file in files
        if _format(file) in _SUFFIXES and file.is_file() and file.name[0] != "."
    ]
    # A recorder that stopped while compressing leaves both forms, of which the plain one is whole.
    return [file for file in found if file.suffix != ".zstd" or file.with_suffix("") not in found]


def _kind_of(connection: Any) -> str:
    return connection.msgtype.replace("/msg/", "/")


class Bag:
    def __init__(self, readers: dict[str, Any], losses: list[str]) -> None:
        self._readers = readers
        self.losses = losses
        self._is_ros1 = any(isinstance(reader, rosbag1.Reader) for reader in readers.values())
        self._types = get_typestore(Stores.ROS1_NOETIC) if self._is_ros1 else types()
        self.kinds: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        connections = [c for reader in readers.values() for c in reader.connections if c.msgcount]
        for connection in connections:
            self.kinds[connection.topic] = _kind_of(connection)
            self.counts[connection.topic] += connection.msgcount
        self.start_ns = min(reader.start_time for reader in readers.values())
        self.end_ns = max(reader.end_time for reader in readers.values())
        images = [topic for topic, kind in self.kinds.items() if kind in TRANSPORTS.values()]
        if len(images) > 1:
            self.kinds |= dict.fromkeys(filter(self._holds_depths, images), DEPTH_IMAGE)

    def _holds_depths(self, topic: str) -> bool:
        first = next(self.records([topic]), None)
        if first is None or first.kind != TRANSPORTS["raw"]:
            return False
        try:
            return self.message(first).encoding.lower() in DEPTH_ENCODINGS
        except PansrError:
            return False

    def records(
        self, topics: Collection[str], start_ns: int | None = None, end_ns: int | None = None
    ) -> Iterator[Record]:
        for name, reader in self._readers.items():
            connections = [c for c in reader.connections if c.topic in topics]
            if not connections:  # which would read every topic
                continue
            try:
                for connection, time_ns, data in reader.messages(connections, start_ns, end_ns):
                    yield Record(connection.topic, _kind_of(connection), time_ns, data)
            except Exception as error:  # each storage library has its own
                self.losses.append(f"{name} is damaged, and its remainder was not read: {error}")

    def message(self, record: Record) -> Any:
        """Raises a PansrError for one that is damaged."""
        kind = record.kind.replace("/", "/msg/")
        data = record.data
        try:
            if self._is_ros1:
                return self._types.deserialize_ros1(data, kind)
            if data[:4] == _ZSTD_MAGIC:
                data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
            if kind == OBSTACLE_ARRAY:
                data = upgraded(bytes(data))
            return self._types.deserialize_cdr(data, kind)
        except Exception as error:  # damaged bytes fail in many ways
            raise PansrError(f"not a valid {record.kind} ({type(error).__name__})") from None


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """A folder or a bare file. Nothing of it is changed."""
    files = storage_files(path)
    if not files:
        problem = (
            "is not a bag: expected .db3, .mcap or .bag files"
            if path.exists()
            else "does not exist"
        )
        raise PansrError(f"{path} {problem}")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pansr")))
        readers = {}
        losses = _missing_files(path, files)
        for number, file in enumerate(files):
            try:
                reader = _open_file(file, scratch / f"{number}{_format(file)}", losses)
            except Exception as error:  # each storage library has its own
                losses.append(f"{file.name} could not be read: {error}")
                continue
            stack.callback(reader.close)
            if reader.message_count:
                readers[file.name] = reader
        if not readers:
            raise PansrError("; ".join([f"{path} has no readable messages", *losses]))
        yield Bag(dict(sorted(readers.items(), key=lambda item: item[1].start_time)), losses)


def _open_file(file: Path, local: Path, losses: list[str]) -> Any:
    if file.suffix == ".zstd":
        salvage.decompress(file, local)
    else:
        local.symlink_to(file.resolve())  # rosbags puts the path into a URI without quoting it
    reader: Any
    if local.suffix == ".bag":
        reader = rosbag1.Reader(local)
        reader.open()
        return reader
    reader = rosbag2.Reader(local)
    # rosbags would overlook the messages that are still in a journal.
    if not any(Path(f"{file}{suffix}").exists() for suffix in salvage.SQLITE_SIDECARS):
        with suppress(Exception):
            reader.open()
            return reader
    sound = local.with_stem(f"{local.stem}_sound")
    copy_readable = salvage.salvage_mcap if local.suffix == ".mcap" else salvage.salvage_sqlite
    copy_readable(local.resolve(), sound)
    reader = rosbag2.Reader(sound)
    reader.open()
    losses.append(
        f"{file.name} was not closed properly: {reader.message_count} messages were read, "
        "and any later ones are lost"
    )
    return reader


def _missing_files(folder: Path, files: list[Path]) -> list[str]:
    try:
        content = yaml.safe_load((folder / "metadata.yaml").read_bytes())
        listed = [
            Path(name).name
            for name in content["rosbag2_bagfile_information"]["relative_file_paths"]
        ]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return []
    present = {file.name.removesuffix(".zstd") for file in files}
    return [
        f"{name} is listed in metadata.yaml but missing"
        for name in listed
        if name.removesuffix(".zstd") not in present
    ]
