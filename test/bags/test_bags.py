"""Bags as recorders leave them."""

import shutil
import sqlite3

import numpy as np
import pytest
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from pansr_core.bags.frames import Selection, read_frames
from pansr_core.bags.reader import open_bag
from pansr_core.bags.topics import Topics, choose_topics
from pansr_core.bags.writer import header, make, types
from pansr_core.errors import PansrError
from pansr_core.messages.basics import image_message

IMAGE = "sensor_msgs/msg/Image"
STORAGES = [StoragePlugin.SQLITE3, StoragePlugin.MCAP]


def picture(number):
    rgb = np.random.default_rng(number).integers(256, size=(200, 300, 3), dtype=np.uint8)
    rgb[0, 0] = number
    return rgb


def write(path, storage, numbers=range(20), mode=None):
    writer = Writer(path, version=8, storage_plugin=storage)
    if mode:
        writer.set_compression(mode, CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/cam/image_raw", IMAGE, typestore=types())
        for number in numbers:
            time_ns = 10**18 + number * 10**8
            message = image_message(make, header(time_ns, "cam"), picture(number))
            writer.write(connection, time_ns, types().serialize_cdr(message, IMAGE))
    return next(file for file in path.iterdir() if file.name != "metadata.yaml")


def read(path, selection=Selection()):  # noqa: B008
    """The numbers of the frames, each checked, and what was lost."""
    with open_bag(path) as bag:
        frames = list(read_frames(bag, choose_topics(bag.kinds, Topics()), selection))
    numbers = [int(frame.rgb[0, 0, 0]) for frame in frames]
    assert all(
        (frame.rgb == picture(number)).all() for frame, number in zip(frames, numbers, strict=True)
    )
    return numbers, bag.losses


@pytest.mark.parametrize("mode", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
@pytest.mark.parametrize("storage", STORAGES)
def test_a_folder_with_or_without_metadata_or_a_bare_file(storage, mode, tmp_path):
    file = write(tmp_path / "bag", storage, mode=mode)
    folder = (tmp_path / "bag").rename(tmp_path / "day #1? 50%")
    assert read(folder) == read(folder / file.name) == (list(range(20)), [])
    (folder / "metadata.yaml").unlink()
    assert read(folder, Selection(0.5, 1.2, 3)) == ([5, 8, 11], [])


@pytest.mark.parametrize("storage", STORAGES)
def test_a_split_bag_is_read_in_order_and_a_missing_part_is_reported(storage, tmp_path):
    folder = tmp_path / "bag"
    folder.mkdir()
    for part in range(11):
        file = write(tmp_path / f"part{part}", storage, [part])
        file.rename(folder / f"bag_{part}{file.suffix}")
    (folder / "metadata.yaml").write_text(
        "rosbag2_bagfile_information: {relative_file_paths: [bag_11.db3]}"
    )
    assert read(folder) == (list(range(11)), ["bag_11.db3 is listed in metadata.yaml but missing"])


@pytest.mark.parametrize(
    ("storage", "mode"),
    [
        *((s, None) for s in STORAGES),
        (STORAGES[1], CompressionMode.STORAGE),
        (STORAGES[1], CompressionMode.FILE),
    ],
)
def test_a_bag_cut_by_a_power_failure(storage, mode, tmp_path):
    file = write(tmp_path / "bag", storage, range(40), mode)
    (tmp_path / "bag" / "metadata.yaml").unlink()
    cut = file.read_bytes()[: file.stat().st_size * 3 // 4]
    file.write_bytes(cut)
    numbers, (loss,) = read(tmp_path / "bag")
    assert numbers == list(range(len(numbers))) and 24 <= len(numbers) <= 30
    assert f"{len(numbers)} messages were read" in loss and file.read_bytes() == cut


def test_messages_that_are_still_in_the_write_ahead_log(tmp_path):
    file = write(tmp_path / "bag", STORAGES[0], [0])
    later = write(tmp_path / "later", STORAGES[0], [1])
    recorder = sqlite3.connect(file, isolation_level=None)
    recorder.execute("PRAGMA journal_mode = WAL")
    recorder.execute("ATTACH ? AS later", [str(later)])
    recorder.execute("INSERT INTO messages SELECT 2, topic_id, timestamp, data FROM later.messages")
    assert read(shutil.copytree(tmp_path / "bag", tmp_path / "copy"))[0] == [0, 1]
    recorder.close()


def test_a_ros_1_bag(tmp_path):
    store = get_typestore(Stores.ROS1_NOETIC)
    stamp = store.types["builtin_interfaces/msg/Time"](5, 0)
    fields = (
        store.types["std_msgs/msg/Header"](0, stamp, "cam"),
        200,
        300,
        "rgb8",
        0,
        900,
        picture(7).ravel(),
    )
    with rosbag1.Writer(tmp_path / "old.bag") as writer:
        connection = writer.add_connection("/image", IMAGE, typestore=store)
        writer.write(
            connection, 5 * 10**9, store.serialize_ros1(store.types[IMAGE](*fields), IMAGE)
        )
    assert read(tmp_path / "old.bag") == ([7], [])


def test_what_is_no_bag_is_named(tmp_path):
    for name in ("a.mcap", "b.db3", "c.bag", "d.txt"):
        (tmp_path / name).write_text("nonsense" * 100)
    for name, named in {
        "a.mcap": "no readable",
        "b.db3": "no readable",
        "c.bag": "no readable",
        "d.txt": "not a bag",
        "e": "not exist",
    }.items():
        with pytest.raises(PansrError, match=named):
            read(tmp_path / name)


def test_topics_are_found_or_the_choices_listed():
    kinds = {
        "/bow/image": "sensor_msgs/Image",
        "/bow/image/compressed": "sensor_msgs/CompressedImage",
        "/bow/camera_info": "sensor_msgs/CameraInfo",
        "/pansr/overlay": "sensor_msgs/Image",
        "/imu/data": "sensor_msgs/Imu",
    }
    assert choose_topics(kinds, Topics())[:4] == ("/bow/image", "/bow/camera_info", "/imu/data", "")
    kinds["/aft/image"] = "sensor_msgs/Image"
    with pytest.raises(PansrError, match="several choices for --image: /aft/image, /bow/image"):
        choose_topics(kinds, Topics())
    assert choose_topics(kinds, Topics("aft/image", imu="none"))[:4] == ("/aft/image", "", "", "")
    with pytest.raises(PansrError, match="--imu /imu is not in the bag, which has: /imu/data"):
        choose_topics(kinds, Topics("/bow/image", imu="/imu"))
