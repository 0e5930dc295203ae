"""Clips as cameras record them, and cameras that come and go."""

import contextlib
import io
import itertools
import json
import os
import socket
import struct
import threading
import time
from fractions import Fraction

import av
import numpy as np
import pytest
from clips import frame_of, video, write_seconds
from samples import encoded, run_python, write, write_text

from brickwork import BrickworkError, Source
from brickwork.sources import read_unlabelled
from brickwork.sources.moving import clips, live

UPRIGHT = struct.pack(">9i", 65536, 0, 0, 0, 65536, 0, 0, 0, 2**30)


def seconds(*digits):
    return [frame_of(digit) for digit in digits for _ in range(10)]


def filmed(frames, container, codec, pixels="yuv420p", options=None, **marks):
    with av.open(file := io.BytesIO(), "w", format=container) as output:
        stream = output.add_stream(codec, rate=10, options=options)
        stream.height, stream.width, stream.pix_fmt = *frames[0].shape[:2], pixels
        for name, value in marks.items():
            setattr(stream.codec_context, name, value)
        for frame in frames:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")))
        output.mux(stream.encode())
    return file.getvalue()


def first_frame(name, data):
    return next(clips.sampled(read_unlabelled(write(name, data)), 1)).picture().astype(int)


def answers(rows):
    return [(row.time, row.label) for row in rows]


def test_wide_pixels_become_square():
    wide = filmed([frame_of(3)[:, ::2]], "mp4", "libx264", sample_aspect_ratio=Fraction(2))
    assert first_frame("a.mp4", wide).shape == frame_of(3).shape


def test_an_interlaced_frame_shows_one_field():
    combed = np.full((64, 64, 3), 200, np.uint8)
    combed[1::2] = 30
    clip = filmed([combed] * 3, "mpegts", "libx264", options={"flags": "+ildct+ilme", "crf": "5"})
    assert first_frame("a.ts", clip).std() < 10


@pytest.mark.parametrize(("curve", "white"), [(16, 0.58), (18, 0.75)], ids=["PQ", "HLG"])
def test_the_white_of_hdr_is_white(curve, white):
    grey = np.full((64, 64, 3), round(255 * white), np.uint8)
    clip = filmed([grey], "mp4", "libx264", color_trc=curve, color_primaries=9, colorspace=9)
    assert first_frame("a.mp4", clip).min() > 220


@pytest.mark.parametrize(("across", "down"), [(-1, 1), (1, -1), (-1, -1)])
def test_a_mirrored_or_flipped_clip_is_turned_back(across, down):
    stored = video([frame_of(4)[::down, ::across]])
    at = stored.index(UPRIGHT, stored.index(b"tkhd"))
    matrix = struct.pack(">9i", 65536 * across, 0, 0, 0, 65536 * down, 0, 0, 0, 2**30)
    assert abs(first_frame("a.mp4", stored[:at] + matrix + stored[at + 36 :]) - frame_of(4)).mean() < 3


def test_a_thumbnail_is_passed_over_and_a_second_video_is_named(model):
    with av.open("a.mov", "w") as output:
        streams = [output.add_stream("mpeg4", rate=10, width=80, height=64) for _ in range(3)]
        for stream, frames in zip(streams, ([frame_of(2)], seconds(0, 1), seconds(0, 1)), strict=True):
            for frame in frames:
                output.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            output.mux(stream.encode())
    rows = model.predict("a.mov")
    assert (answers(rows), [notice.code for notice in rows[0].notices]) == ([(0, "0"), (1, "1")], ["video_left_out"])


def test_time_goes_forward_when_the_clock_restarts_or_jumps(model):
    starts = {0: 0, 1: 0, 2: 3_600_000}
    parts = [video(seconds(digit), range(start, start + 1000, 100), "mpegts") for digit, start in starts.items()]
    assert answers(model.predict(write("a.ts", b"".join(parts)))) == [(0, "0"), (1, "1"), (2, "2")]
    assert model.predict("a.ts#t=1.5")[0].label == "1"


def test_one_bad_frame_costs_that_frame(model, caplog):
    clip = bytearray(filmed(seconds(0, 1, 2), "mp4", "libx264", options={"g": "5", "bf": "0"}))
    with av.open(io.BytesIO(clip)) as container:
        at = [packet.pos for packet in container.demux()][7]
    clip[at : at + 4] = b"\xff" * 4
    assert answers(model.predict(write("a.mp4", bytes(clip)))) == [(0, "0"), (1, "1"), (2, "2")]
    assert "damage cost it 1 frame" in caplog.text


@pytest.mark.parametrize(("kind", "codec", "pixels"), [("h264", "libx264", "yuv420p"), ("mjpeg", "mjpeg", "yuvj420p")])
def test_a_bare_stream_is_a_clip(model, kind, codec, pixels):
    rows = model.predict(write(f"a.{kind}", filmed(seconds(0, 1, 2), kind, codec, pixels)), every=0.1)
    assert [label for label, _ in itertools.groupby(row.label for row in rows)] == ["0", "1", "2"]


def test_a_tag_that_is_not_utf8_does_no_harm(model):
    clip = write_seconds("a.mkv", [1], container="matroska", tags={"title": "cafe?"})
    assert answers(model.predict(write(clip, clip.read_bytes().replace(b"cafe?", b"caf\xe9?")))) == [(0, "1")]


def test_a_part_of_a_clip_is_used(model, cli):
    clip = write_seconds("a.mp4", [0, 1, 2, 3])
    lines = cli("predict", "model", clip, "--from", "1", "--to", "3", "--json").out.splitlines()
    assert [json.loads(line)["label"] for line in lines] == ["1", "2"]
    with pytest.raises(BrickworkError, match="ends before 9 s"):
        model.predict(Source(clip, start=9))


def test_a_watched_clip_that_grows_and_is_renamed_gives_each_row_once(model):
    def settle(name, data):
        os.utime(write(f"inbox/{name}", data), (time.time() - 9,) * 2)

    parts = [video(seconds(n, n), range(2000 * n, 2000 * n + 2000, 100), "mpegts") for n in range(2)]
    settle("a.ts", parts[0])
    with contextlib.closing(model.predict_each("inbox", watch=True)) as rows:
        assert answers(itertools.islice(rows, 2)) == [(0, "0"), (1, "0")]
        settle("a.ts", b"".join(parts))
        assert answers(itertools.islice(rows, 2)) == [(2, "1"), (3, "1")]
        os.rename("inbox/a.ts", "inbox/done.ts")
        time.sleep(1)
        settle("z.png", encoded(frame_of(2)))
        assert next(rows).label == "2"


def test_a_camera_is_named_by_its_host_and_a_tag():
    addresses = [
        "rtsp://door/user=admin_password=SECRET_channel=1.sdp",
        "rtsp://door/user=admin_password=SECRET_channel=2.sdp",
        "http://door/video?user=a@b.org&password=SECRET",
        "rtsp://admin:SECRET@door:554/1",
        "rtsp://admin:x@SECRET/y@door/1",
    ]
    names = list(map(live.shown_name, addresses))
    assert (len(set(names)), "SECRET" in str(names), sum("://door/" in name for name in names)) == (5, False, 4)


def test_an_http_camera_is_reconnected_and_giving_up_is_an_error(model, monkeypatch, caplog):
    def serve(server):
        with server:
            for digit in (0, 1):
                with server.accept()[0] as client:
                    client.recv(4096)
                    client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=x\r\n\r\n")
                    for jpeg in [*[encoded(frame_of(digit), "JPEG")] * 5, b"damaged" * 99] * 3:
                        client.sendall(
                            b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                        )
                        time.sleep(0.03)

    monkeypatch.setattr(live, "_PAUSES", (0.05, 0.1))
    server, rows = socket.create_server(("127.0.0.1", 0)), []
    address = f"http://127.0.0.1:{server.getsockname()[1]}/video?password=SECRET"
    threading.Thread(target=serve, args=(server,), daemon=True).start()
    with pytest.raises(BrickworkError) as failure:
        rows.extend(model.predict_each(address, every=0.01))
    assert [label for label, _ in itertools.groupby(row.label for row in rows)] == ["0", "1"]
    assert (failure.value.code, caplog.text.count("was lost")) == ("camera_failed", 3)
    assert "SECRET" not in f"{rows} {caplog.text} {failure.value}"


def test_megadetectors_boxes_in_a_clip_are_of_their_frames(model):
    write_seconds("a.mp4", [0, 1, 2])
    boxes = [
        {"category": kind, "conf": 0.9, "bbox": [0, 0, 1, 1], "frame_number": n}
        for kind, n in (("1", 10), ("1", 25), ("9", 5))
    ]
    found = {
        "detection_categories": {"1": "animal"},
        "images": [{"file": "a.mp4", "frame_rate": 10, "detections": boxes}],
    }
    assert answers(model.predict(write_text("a.json", json.dumps(found)))) == [(1, "1"), (2.5, "2")]
    with pytest.raises(BrickworkError, match="version 2"):
        model.predict(write_text("a.json", json.dumps(found | {"info": {"format_version": "2.0"}})))


def test_speciesnet_names_each_box(model):
    write("a.png", frame_of(7))
    boxes = [
        {
            "category": kind,
            "conf": 0.9,
            "bbox": [0, 0, width, 1],
            "processed_classification": {"class": taxon, "score": 0.9},
        }
        for kind, width, taxon in [
            ("0", 1, "1;aves;;;;;bird"),
            ("1", 0.9, "2;mammalia;carnivora;canidae;vulpes;vulpes;red fox"),
            ("1", 0.8, "3;mammalia;carnivora;mustelidae;meles;meles;badger"),
            ("1", 0.7, "4;mammalia;;;;;mammal"),
        ]
    ]
    outcome = model.learn(
        write_text("a.json", json.dumps({"predictions": [{"filepath": "a.png", "detections": boxes}]}))
    )
    assert [change.label for change in outcome.changes] == ["badger", "red fox"]


def test_speciesnets_name_for_a_whole_picture_goes_to_its_surest_box_and_other_shapes_are_refused(model):
    write("a.png", frame_of(7))
    fox = {"class": "2;mammalia;carnivora;canidae;vulpes;vulpes;red fox", "score": 0.9}
    whole = {"category": "0", "conf": 1, "bbox": [0, 0, 1, 1], "processed_classification": fox}
    box = {"category": "1", "conf": 0.9, "bbox": [0, 0, 0.9, 1]}

    def written(version, *boxes):
        found = {"info": {"format_version": version}, "predictions": [{"filepath": "a.png", "detections": boxes}]}
        return write_text("a.json", json.dumps(found))

    assert [change.label for change in model.learn(written("20261015", whole, box)).changes] == ["red fox"]
    with pytest.raises(BrickworkError, match="version 20300101"):
        model.learn(written("20300101", whole, box))
    with pytest.raises(BrickworkError, match="ensemble"):
        model.learn(written("20261015", box | {"raw_classifications": {"classes": [fox["class"]], "scores": [1]}}))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_that_is_forked_after_a_clip_was_filtered_can_collect_its_garbage():
    write("a.ts", filmed([frame_of(1)] * 3, "mpegts", "libx264", options={"flags": "+ildct+ilme"}))
    program = """
import gc, os, signal
from brickwork.sources import read_unlabelled
from brickwork.sources.moving import clips
gc.disable()
[frame.pixels().shape for frame in clips.Clip(read_unlabelled("a.ts")[0]).frames()]
if not os.fork():
    signal.alarm(20)
    gc.collect()
    os._exit(0)
print(os.wait()[1])
"""
    assert run_python(program).strip() == "0"


def test_label_studios_names_for_uploads_and_windows_clutter(model):
    write("set/images/my photo.png", frame_of(7))
    write_text("set/images/my photo.png:Zone.Identifier", "[ZoneTransfer]")
    write_text("set/labels/0badcafe-my_photo.txt", "0 0.5 0.5 0.8 0.8")
    write_text("set/classes.txt", "seven")
    assert [(change.label, change.added) for change in model.learn("set").changes] == [("seven", 1)]
    assert len(model.predict("set/images")) == 1
