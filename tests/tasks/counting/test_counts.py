"""Counting in clips, with real detectors."""

import json
import os
import shutil
import socket
import threading
import time

import av
import httpx
import numpy as np
import pytest
from clips import video
from PIL import Image, ImageDraw
from samples import encoded, serving, write

from brickwork import Boxed, BrickworkError, Model, Source
from brickwork.sources.moving import live

pytestmark = pytest.mark.slow


def scene(corners):
    picture = Image.new("RGB", (320, 160), (50, 60, 70))
    for x, y in corners:
        ImageDraw.Draw(picture).ellipse((x, y, x + 40, y + 40), (225, 190, 90), (120, 90, 30), 2)
    return np.asarray(picture)


@pytest.fixture(scope="module")
def belt(dinov2, tmp_path_factory):
    """Two discs go right and one goes left, and a fourth stands."""
    folder = tmp_path_factory.mktemp("belt")
    model = Model(folder / "model", encoder="fast")
    taught = [[(20 + 30 * n, 15), (200 - 20 * n, 60 + 10 * n)] for n in range(3)]
    model.learn([Boxed(scene(its), [((x, y, x + 40, y + 40), "disc") for x, y in its]) for its in taught], find=True)
    frames = [scene([(70 + 10 * n, 8), (10 * n, 8), (230 - 10 * n, 60), (260, 112)]) for n in range(20)]
    return model, write(folder / "belt.mp4", video(frames))


def test_each_crossing_counts_once_with_its_direction_and_is_drawn(belt, cli):
    model, clip = belt
    output = cli(
        "count", model.path, clip, "--line", "160,0,160,160", "--zone", "top=0,0,320,55", "--draw", "drawn", "--json"
    )
    rows = [json.loads(line) for line in output.out.splitlines()]
    assert sorted((row["direction"], row["zone"]) for row in rows) == [("left", None), *[("right", "top")] * 2]
    with av.open("drawn/belt-counted.mp4") as drawn:
        assert (drawn.streams.video[0].codec.name, sum(1 for _ in drawn.decode(video=0))) == ("h264", 20)


def test_with_no_line_all_that_is_followed_counts(belt):
    model, clip = belt
    assert len(model.count(Source(clip, start=0.5, end=1))) == 4


def test_what_cannot_be_counted_is_refused_by_name(belt, shop):
    model, clip = belt
    shutil.copy(next(shop.path.parent.glob("photos/0/*")), "photo.png")
    for asked, source, line, code in [
        (model, clip, (400, 0, 400, 160), "bad_option"),
        (model, clip, (1, 2, 3), "bad_option"),
        (model, "photo.png", None, "not_a_clip"),
        (shop, clip, None, "wrong_task"),
    ]:
        with pytest.raises(BrickworkError) as refusal:
            asked.count(source, line=line)
        assert refusal.value.code == code


def test_an_empty_clip_counts_nothing_beside_an_unreadable_one(belt, cli):
    output = cli("count", belt[0].path, write("empty.mp4", video([scene([])] * 5)), write("bad.mp4", b"junk"))
    assert (output.out.splitlines()[-1], "bad.mp4" in output.err) == ("0 in all.", True)


def test_rows_after_a_camera_was_lost_say_so(belt, monkeypatch, caplog):
    def serve(server):
        with server:
            for corners in ([(20, 8)], [(20, 8), (200, 100)]):
                with server.accept()[0] as client:
                    client.recv(4096)
                    client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=x\r\n\r\n")
                    jpeg, counted = encoded(scene(corners), "JPEG"), len(rows)
                    part = b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                    for _ in range(1500):
                        client.sendall(part)
                        time.sleep(0.03)
                        if len(rows) > counted:
                            break

    monkeypatch.setattr(live, "_PAUSES", (0.2,))
    server, rows = socket.create_server(("127.0.0.1", 0)), []
    threading.Thread(target=serve, args=(server,), daemon=True).start()
    with pytest.raises(BrickworkError, match="cannot be read"):
        rows.extend(belt[0].count_each(f"http://127.0.0.1:{server.getsockname()[1]}/video"))
    assert (rows[0].missed, rows[-1].missed >= 0.2, "is missed" in caplog.text) == (0, True, True)


def test_a_watched_clip_that_goes_on_keeps_its_own_tracks(belt):
    def record(name, content):
        os.utime(write(f"recorder/{name}", content), (len(content), len(content)))

    whole = video([scene([(20, 8)])] * 20 + [scene([(20, 8), (200, 100)])] * 10, container="mpegts")
    record("a.ts", whole[: len(whole) // 376 * 188])
    rows = belt[0].count_each("recorder", watch=True)
    first = next(rows)
    record("b.ts", video([scene([(120, 100)])] * 10, container="mpegts"))
    other = next(rows)
    record("a.ts", whole)
    later = next(rows)
    assert (first.track, other.track, later.track, later.file, later.time > 1.9) == (1, 1, 2, first.file, True)


def test_a_server_counts(belt):
    model, clip = belt
    with serving(model.path) as address:
        files = {"files": (clip.name, clip.read_bytes())}
        rows = httpx.post(f"{address}/api/count?line=160,55,160,160", files=files, timeout=120).json()
    assert [(row["file"], row["direction"]) for row in rows] == [("belt.mp4", "left")]


def test_two_parts_of_a_clip_count_what_the_whole_does(belt):
    model, clip = belt
    parts = [model.count(Source(clip, **part), line=(160, 0, 160, 160)) for part in ({"end": 0.7}, {"start": 0.7})]
    assert sorted(row.direction for part in parts for row in part) == ["left", "right", "right"]
