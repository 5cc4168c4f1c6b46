"""A bag that the first release's replay wrote, of two simulated pictures."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import zstandard
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Writer

from pansr_core.bags.migration import migrate_bag
from pansr_core.bags.reader import open_bag
from pansr_core.bags.released_messages import OBSTACLE_ARRAY, released_types, upgraded
from pansr_core.bags.writer import types
from pansr_core.cli.migrate import migrate
from pansr_core.errors import PansrError
from pansr_core.support.files import checksum

STORED = Path(__file__).parent.parent / "fixtures" / "stored" / "bag_1"
OBSTACLES = "/pansr/obstacles"


def records_of(path):
    with open_bag(path) as bag:
        found = [record._replace(data=bytes(record.data)) for record in bag.records(bag.kinds)]
        assert not bag.losses
    return found


def by_own_definitions(path):
    """As Foxglove reads a bag."""
    with AnyReader([path]) as reader:
        return [(c.topic, reader.deserialize(data, c.msgtype)) for c, _, data in reader.messages()]


def humble_bag(path):
    """sqlite3 without definitions or hashes, as Humble's recorder writes it."""
    path.mkdir()
    records = records_of(STORED)
    kinds = {record.topic: record.kind.replace("/", "/msg/") for record in records}
    with closing(sqlite3.connect(path / "old_0.db3")) as database, database:
        database.executescript(
            "CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT);"
            "INSERT INTO schema VALUES (3, 'humble');"
            "CREATE TABLE metadata(id INTEGER PRIMARY KEY, metadata_version, metadata);"
            "CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format,"
            " offered_qos_profiles);"
            "CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data)"
        )
        topics = [(n, topic, kind) for n, (topic, kind) in enumerate(kinds.items())]
        database.executemany("INSERT INTO topics VALUES (?, ?, ?, 'cdr', '')", topics)
        for topic, _, time_ns, data in records:
            padded = data + bytes(-len(data) % 4)  # as Fast DDS does
            row = (list(kinds).index(topic), time_ns, padded)
            database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", row)
    return path


def jazzy_bag(path, compression):
    writer = Writer(path, version=8)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, kind, time_ns, data in records_of(STORED):
            if topic not in connections:
                name = kind.replace("/", "/msg/")
                connections[topic] = writer.add_connection(topic, name, typestore=released_types())
            writer.write(connections[topic], time_ns, data)
    return path


def assert_upgraded(old, new):
    assert (new.header.stamp.sec, new.level_frame_id) == (old.header.stamp.sec, "pansr_level")
    assert {obstacle.class_name for obstacle in new.obstacles} == {"buoy", "boat/ship"}
    for before, after in zip(old.obstacles, new.obstacles, strict=True):
        for name, _ in released_types().fielddefs["pansr_ros/msg/Obstacle"][1]:
            assert repr(getattr(after, name)) == repr(getattr(before, name))
        assert after.range_source == ("camera" if np.isfinite(before.range_m) else "")
        assert after.colour == ("unknown" if before.class_name == "buoy" else "")


def test_a_released_bag_opens_whole():
    messages = by_own_definitions(STORED)
    assert len(messages) == len(records_of(STORED)) == 19
    assert sum(len(m.obstacles) for topic, m in messages if topic == OBSTACLES) == 10
    with AnyReader([STORED]) as reader:
        (digest,) = [c.digest for c in reader.connections if c.topic == OBSTACLES]
        stored = reader.typestore.hash_rihs01(OBSTACLE_ARRAY)
    assert digest == stored == released_types().hash_rihs01(OBSTACLE_ARRAY)
    with open_bag(STORED) as bag:
        for record in bag.records(bag.kinds.keys() - {OBSTACLES}):
            bag.message(record)


@pytest.mark.parametrize(
    "old_bag",
    [
        lambda path: STORED,
        humble_bag,
        lambda path: jazzy_bag(path, None),
        lambda path: jazzy_bag(path, CompressionMode.FILE),
        lambda path: jazzy_bag(path, CompressionMode.MESSAGE),
    ],
    ids=["mcap", "humble", "sqlite3", "compressed files", "compressed messages"],
)
def test_migration_upgrades_the_obstacles_and_nothing_else(old_bag, tmp_path, capsys):
    source = old_bag(tmp_path / "old")
    sums = {file.name: checksum(file) for file in source.iterdir()}
    new = tmp_path / "new ?#%"
    migrate(source, new)
    assert "2 obstacle message(s) upgraded" in capsys.readouterr().out
    assert {file.name: checksum(file) for file in source.iterdir()} == sums
    assert {file.name for file in new.iterdir()} == sums.keys()

    new = new.rename(tmp_path / "new")
    originals = [message for topic, message in by_own_definitions(STORED) if topic == OBSTACLES]
    upgrades = []
    with open_bag(new) as bag:
        for before, after in zip(records_of(source), records_of(new), strict=True):
            assert after[:3] == before[:3]
            if after.topic == OBSTACLES:
                upgrades.append(bag.message(after))
            else:
                assert after.data == before.data
    for original, upgrade in zip(originals, upgrades, strict=True):
        assert_upgraded(original, upgrade)
    if "metadata.yaml" in sums:
        assert types().hash_rihs01(OBSTACLE_ARRAY) in (new / "metadata.yaml").read_text()
        assert dict(by_own_definitions(new))[OBSTACLES].obstacles[0].colour_confidence == 0
    assert migrate_bag(new, tmp_path / "again") == 0


def test_ros_reads_an_upgraded_message():
    serialization = pytest.importorskip("rclpy.serialization")
    messages = pytest.importorskip("pansr_ros.msg")
    record = next(record for record in records_of(STORED) if record.topic == OBSTACLES)
    old = released_types().deserialize_cdr(record.data, OBSTACLE_ARRAY)
    new = serialization.deserialize_message(upgraded(record.data), messages.ObstacleArray)
    assert [o.track_id for o in new.obstacles] == [o.track_id for o in old.obstacles]
    assert "camera" in [obstacle.range_source for obstacle in new.obstacles]


def test_what_cannot_be_migrated_is_named_and_leaves_nothing(tmp_path):
    cut = shutil.copytree(STORED, tmp_path / "cut")
    (file,) = cut.glob("*.mcap")
    file.write_bytes(file.read_bytes()[:5000])
    garbled = tmp_path / "garbled.db3.zstd"
    garbled.write_bytes(zstandard.compress(b"no database" * 99))
    out = tmp_path / "results" / "new"
    for source, target, cause in (
        (cut, out, "is damaged"),
        (garbled, out, "is damaged"),
        (tmp_path / "missing", out, "does not exist"),
        (cut / "metadata.yaml", out, "is not a ROS 2 bag"),
        (STORED, cut, "exists already"),
    ):
        with pytest.raises(PansrError, match=cause):
            migrate_bag(source, target)
    assert not list(out.parent.iterdir())
