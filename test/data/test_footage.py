"""Videos that are whole, damaged or turned, and folders as people have them."""

import av
import numpy as np
import pytest
from PIL import Image

from pansr_core.data.footage import find_footage, read_footage
from pansr_core.data.video import VideoWriter, read_video
from pansr_core.errors import BadImageError

FORMS = {
    "a.mp4": "libx264",
    "b.mp4": "mpeg4",
    "c.avi": "mjpeg",
    "d.mkv": "libx264",
    "e.ts": "libx264",
}


def write(path, codec, count=40):
    random = np.random.default_rng(0)
    with av.open(str(path), "w") as video:
        stream = video.add_stream(codec, rate=10)
        encoder = stream.codec_context
        encoder.width = 160
        encoder.height = 120
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.options = {"g": "10", "qmax": "8"}
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(random.integers(64, 192, (120, 160, 3), np.uint8))
            frame.pts = number
            video.mux(stream.encode(frame))
        video.mux(stream.encode(None))
    return path


@pytest.mark.parametrize("name", FORMS)
def test_a_damaged_video_is_read_on_and_its_losses_are_counted(name, tmp_path):
    path = write(tmp_path / name, FORMS[name])
    assert [frame is None for frame in read_video(path)] == [False] * 40
    content = bytearray(path.read_bytes())
    start = len(content) // 7
    content[start : start + len(content) // 12] = bytes(len(content) // 12)
    path.write_bytes(content)
    lost = [isinstance(frame, BadImageError) for frame in read_footage([path])]
    assert 1 <= sum(lost) <= 15 and len(lost) == 40 and not any(lost[20:35])


def test_a_playlist_opens_nothing(tmp_path):
    write(tmp_path / "real.ts", "libx264", 3)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.ts\n")
    (only,) = read_footage([tmp_path / "list.mp4"])
    assert "not a readable video" in str(only)


def test_written_videos_are_h264_and_keep_their_times(tmp_path):
    writer = VideoWriter(tmp_path / "v.mp4")
    for time_s in (0, 0.1, 0.1, 5):
        writer.add(np.full((1081, 1921, 3), 99, np.uint8), time_s)
    writer.close()
    with av.open(str(tmp_path / "v.mp4")) as video:
        stream = video.streams.video[0].codec_context
        assert (stream.codec.name, stream.pix_fmt, stream.width) == ("h264", "yuv420p", 1280)
        assert [f.time for f in video.decode()] == pytest.approx([0, 0.1, 0.101, 5], abs=1e-3)
    assert sum(frame is not None for frame in read_video(tmp_path / "v.mp4")) == 4


def test_a_folder_gives_what_pillow_reads_and_names_the_rest(tmp_path, capsys):
    picture = Image.new("RGB", (64, 48), (200, 40, 90))
    find_footage([write(tmp_path / "v.mp4", "mpeg4", 1).parent])  # which registers HEIC
    for name in ("a.jfif", "b.HEIC", "c.tga", "d.jp2", "e.eps"):
        picture.save(tmp_path / name)
    (tmp_path / "f.cr3").write_bytes(b"raw")
    frames = list(read_footage(find_footage([tmp_path])))
    assert [frame.name for frame in frames] == ["a", "b", "c", "d", "v_00000"]
    assert all(np.abs(frame.rgb[9, 9] - np.array([200, 40, 90])).max() < 6 for frame in frames[:4])
    assert "e.eps, f.cr3" in capsys.readouterr().err
