"""Copies what is readable of a damaged or compressed storage file into a sound one."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import zstandard
from mcap import records
from mcap.stream_reader import StreamReader
from mcap.writer import CompressionType, Writer

SQLITE_SIDECARS = ("-wal", "-journal")


def decompress(source: Path, target: Path) -> None:
    """A cut file gives a cut result, which is then salvaged."""
    with source.open("rb") as compressed, target.open("wb") as plain, suppress(zstandard.ZstdError):
        zstandard.ZstdDecompressor().copy_stream(compressed, plain)


def salvage_mcap(source: Path, target: Path) -> None:
    with source.open("rb") as damaged, target.open("wb") as sound:
        writer = Writer(sound, compression=CompressionType.LZ4)
        writer.start("ros2")
        schemas = {0: 0}
        channels = {}
        with suppress(Exception):  # the first record that cannot be read is the end
            for record in StreamReader(damaged).records:
                if isinstance(record, records.Schema) and record.id not in schemas:
                    schemas[record.id] = writer.register_schema(
                        record.name, record.encoding, record.data
                    )
                elif isinstance(record, records.Channel) and record.id not in channels:
                    channels[record.id] = writer.register_channel(
                        record.topic, record.message_encoding, schemas[record.schema_id]
                    )
                elif isinstance(record, records.Message):
                    writer.add_message(
                        channels[record.channel_id],
                        record.log_time,
                        record.data,
                        record.publish_time,
                    )
        writer.finish()


def salvage_sqlite(source: Path, target: Path) -> None:
    # A copy, since SQLite changes a file as it replays the journal beside it.
    copy = target.with_suffix(".damaged")
    for suffix in ("", *SQLITE_SIDECARS):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{source}{suffix}", f"{copy}{suffix}")
    with closing(sqlite3.connect(copy)) as damaged, closing(sqlite3.connect(target)) as sound:
        damaged.execute("PRAGMA writable_schema = ON")  # lets a file shorter than it claims be read
        sound.executescript(
            "CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format);"
            "CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data);"
            "CREATE INDEX timestamp_idx ON messages (timestamp)"
        )
        for table, columns in (
            ("topics", "name, type, serialization_format"),
            ("messages", "topic_id, timestamp, data"),
        ):
            with suppress(sqlite3.DatabaseError):
                rows = damaged.execute(f"SELECT id, {columns} FROM {table} ORDER BY id")
                sound.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", rows)
        sound.commit()
    copy.unlink()
