"""Copies a bag, with its obstacle arrays in the present layout.

The storage, its version and the QoS stay as they were, so the same ROS 2 plays the copy.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import zstandard
from mcap import records
from mcap.stream_reader import StreamReader
from mcap.writer import Writer

from pansr_core.bags import salvage
from pansr_core.bags.reader import storage_files
from pansr_core.bags.released_messages import OBSTACLE_ARRAY, released_types, upgraded
from pansr_core.bags.writer import types
from pansr_core.errors import PansrError


class _Upgrader:
    def __init__(self) -> None:
        self.count = 0
        self.definition: str = types().generate_msgdef(OBSTACLE_ARRAY, ros_version=2)[0]
        self.old_hash: str = released_types().hash_rihs01(OBSTACLE_ARRAY)
        self.new_hash: str = types().hash_rihs01(OBSTACLE_ARRAY)

    def message(self, data: bytes) -> bytes:
        is_compressed = data.startswith(zstandard.FRAME_HEADER)
        plain = data
        if is_compressed:
            plain = zstandard.ZstdDecompressor().decompressobj().decompress(data)
        new = upgraded(plain)
        if new == plain:
            return data
        self.count += 1
        return zstandard.ZstdCompressor().compress(new) if is_compressed else new

    def text(self, text: str) -> str:
        return text.replace(self.old_hash, self.new_hash)

    def texts(self, entries: dict[str, str]) -> dict[str, str]:
        return {key: self.text(value) for key, value in entries.items()}


def migrate_bag(source: Path, out: Path) -> int:
    """Into the new folder `out`, which appears only when whole. Gives the messages changed."""
    files = storage_files(source)
    if not files or any(".bag" in file.suffixes[-2:] for file in files):
        problem = "is not a ROS 2 bag: expected .db3 or .mcap files"
        raise PansrError(f"{source} {problem if source.exists() else 'does not exist'}")
    if out.exists():
        raise PansrError(f"{out} exists already: choose another --out")
    upgrader = _Upgrader()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".pansr", dir=out.parent) as scratch:
        folder = Path(scratch) / "bag"
        folder.mkdir()
        for file in files:
            try:
                _migrate_file(file, folder / file.name, Path(scratch), upgrader)
            except OSError:
                raise
            except Exception as error:  # each storage library has its own
                raise PansrError(
                    f"{file} is damaged ({error or type(error).__name__}): repair it with "
                    "`mcap recover` or sqlite3's .recover first"
                ) from None
        metadata = source / "metadata.yaml"
        if metadata.is_file():
            text = metadata.read_bytes().decode("latin-1")  # which keeps every byte
            (folder / metadata.name).write_bytes(upgrader.text(text).encode("latin-1"))
        folder.rename(out)
    return upgrader.count


def _migrate_file(source: Path, target: Path, scratch: Path, upgrader: _Upgrader) -> None:
    if source.suffix == ".zstd":
        old = scratch / f"old{Path(source.stem).suffix}"
        new = scratch / f"new{old.suffix}"
        salvage.decompress(source, old)
        _migrate_file(old, new, scratch, upgrader)
        with new.open("rb") as plain, target.open("wb") as compressed:
            zstandard.ZstdCompressor().copy_stream(plain, compressed)
    elif source.suffix.lower() == ".mcap":
        with source.open("rb") as old_file, target.open("wb") as new_file:
            _copy_mcap(StreamReader(old_file).records, Writer(new_file), upgrader)
    else:
        _migrate_sqlite(source, target, upgrader)


def _copy_mcap(old: Iterable[records.McapRecord], writer: Writer, upgrader: _Upgrader) -> None:
    schemas = {0: 0}
    channels: dict[int, int] = {}
    our_schemas = set()
    our_channels = set()
    for record in old:
        if isinstance(record, records.Header):
            writer.start(record.profile)
        elif isinstance(record, records.Schema) and record.id not in schemas:
            encoding = record.encoding
            definition = record.data
            if record.name == OBSTACLE_ARRAY:
                our_schemas.add(record.id)
                encoding = "ros2msg"
                definition = upgrader.definition.encode()
            schemas[record.id] = writer.register_schema(record.name, encoding, definition)
        elif isinstance(record, records.Channel) and record.id not in channels:
            if record.schema_id in our_schemas:
                our_channels.add(record.id)
            metadata = upgrader.texts(record.metadata)
            channels[record.id] = writer.register_channel(
                record.topic, record.message_encoding, schemas[record.schema_id], metadata
            )
        elif isinstance(record, records.Message):
            is_ours = record.channel_id in our_channels
            data = upgrader.message(record.data) if is_ours else record.data
            channel = channels[record.channel_id]
            writer.add_message(channel, record.log_time, data, record.publish_time, record.sequence)
        elif isinstance(record, records.Metadata):
            writer.add_metadata(record.name, upgrader.texts(record.metadata))
        elif isinstance(record, records.Attachment):
            writer.add_attachment(
                record.create_time, record.log_time, record.name, record.media_type, record.data
            )
    writer.finish()


def _migrate_sqlite(source: Path, target: Path, upgrader: _Upgrader) -> None:
    for suffix in ("", *salvage.SQLITE_SIDECARS):
        if Path(f"{source}{suffix}").exists():
            shutil.copyfile(f"{source}{suffix}", f"{target}{suffix}")
    with closing(sqlite3.connect(target)) as database, database:
        database.execute("PRAGMA trusted_schema = OFF")
        numbers = database.execute(
            "SELECT messages.id FROM messages JOIN topics ON topics.id = topic_id WHERE type = ?",
            [OBSTACLE_ARRAY],
        ).fetchall()
        for (number,) in numbers:
            (data,) = database.execute(
                "SELECT data FROM messages WHERE id = ?", [number]
            ).fetchone()
            data = upgrader.message(data)
            database.execute("UPDATE messages SET data = ? WHERE id = ?", [data, number])

        # Definitions and hashes are stored since Iron.
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        hashes = [upgrader.old_hash, upgrader.new_hash]
        if "message_definitions" in tables:
            database.execute(
                "UPDATE message_definitions SET encoding = 'ros2msg', "
                "encoded_message_definition = ?, type_description_hash = ? WHERE topic_type = ?",
                [upgrader.definition, upgrader.new_hash, OBSTACLE_ARRAY],
            )
            database.execute(
                "UPDATE topics SET type_description_hash = ? WHERE type = ?",
                [upgrader.new_hash, OBSTACLE_ARRAY],
            )
        if "metadata" in tables:
            database.execute("UPDATE metadata SET metadata = replace(metadata, ?, ?)", hashes)
