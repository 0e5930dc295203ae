"""Clips, cameras, watched folders and other streams."""

import csv
import itertools
import json
import queue
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from clips import frame_of, rtsp_camera, video, write_seconds
from PIL import Image, ImageFilter
from samples import BRICKWORK, counts, digits, encoded, write, write_text

from brickwork import BrickworkError, Model
from brickwork.base import limits, workers
from brickwork.sources.moving import live


def answers(rows):
    return [(row.time, row.label) for row in rows]


def test_a_clip_is_answered_once_a_second_and_a_frames_name_is_a_source(model):
    clip = write_seconds("clip.mp4", [0, 1, 2], tags={"creation_time": "2024-05-01T06:00:00Z"})
    rows = model.predict(clip)
    assert answers(rows) == [(0, "0"), (1, "1"), (2, "2")]
    assert (rows[1].source, rows[1].file, rows[1].taken) == ("clip.mp4#t=1", "clip.mp4", "2024-05-01T06:00:01+00:00")
    assert answers(model.predict(clip, every=1.45)) == [(0, "0"), (1.4, "1"), (2.9, "2")]
    assert model.predict("clip.mp4#t=1")[0].distance == pytest.approx(rows[1].distance, rel=1e-3)
    assert answers(model.predict(["clip.mp4#t=2.55", "clip.mp4#t=0.3#8,0,72,64"])) == [(2.55, "2"), (0.3, "0")]
    with pytest.raises(BrickworkError, match="no frame at 9 s"):
        model.predict("clip.mp4#t=9")


def test_a_varying_rate_and_a_rotation_are_honoured(model):
    frames = [frame_of(digit) for digit in (0, 1, 2, 3, 4)]
    write("varying.mkv", video(frames, [0, 100, 200, 2500, 3000], "matroska"))
    assert answers(model.predict("varying.mkv")) == [(0, "0"), (0.2, "2"), (3, "4")]
    write("phone.mp4", video([np.rot90(frame_of(4))] * 3, rotation=90))
    assert model.predict("phone.mp4")[0].distance == pytest.approx(model.predict(frame_of(4))[0].distance, rel=0.2)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {"options": {"movflags": "frag_keyframe+empty_moov"}}), ("a.mkv", {"container": "matroska"})],
)
def test_what_was_readable_of_a_cut_off_clip_is_kept(model, name, options):
    whole = write_seconds(name, [0, 1, 2, 3, 4, 0], **options).read_bytes()
    rows = model.predict(write(name, whole[: len(whole) * 6 // 10]))
    assert [row.label for row in rows][:2] == ["0", "1"]
    assert len(rows) < 6


def test_a_clip_that_cannot_be_read_keeps_its_row(model):
    whole = write_seconds("a.mp4", [0]).read_bytes()
    playlist = write_text("list.mp4", "ffconcat version 1.0", "file a.mp4")
    rows = list(model.predict_each([write("cut.mp4", whole[:900]), playlist, "a.mp4"]))
    assert [getattr(row, "code", None) for row in rows] == ["damaged_image", "damaged_image", None]


@pytest.mark.parametrize("kind", ["GIF", "WEBP"])
def test_an_animation_that_fades_in_teaches_what_it_shows(kind):
    more = {
        "save_all": True,
        "append_images": [Image.fromarray(digits(7)[0])],
        "duration": [20, 2000],
        "lossless": True,
    }
    file = write(f"seven.{kind.lower()}", encoded(Image.new("L", (28, 28)), kind, **more))
    Model("model").learn(file, "7")
    assert [row.name for row in Model("model").examples()] == [f"{file}#t=0.02"]
    assert [(row.time, row.unknown) for row in Model("model").predict(file)] == [(0, True), (0.02, False)]


def test_a_clip_teaches_its_sharp_frames_that_differ(model):
    frames = []
    for number in range(6):
        sharp = np.where(frame_of(7, number) > 100, 255, 0).astype(np.uint8)
        frames += [np.asarray(Image.fromarray(sharp).filter(ImageFilter.GaussianBlur(3))), *[sharp] * 4]
    clip = write("seven.mp4", video(frames))
    model.learn(clip, "7")
    times = sorted(float(row.name.partition("#t=")[2]) for row in model.examples("7"))
    assert {int(time / 0.5) for time in times} == set(range(6))
    assert len(times) < 9
    assert all(time % 0.5 > 0.05 for time in times)
    assert model.learn(clip, "7").changes[0].action == "unchanged"
    model.forget(f"seven.mp4#t={times[1]}")
    assert counts(model)["7"] == len(times) - 1
    model.forget(clip, erase=True)
    assert {skipped.code for skipped in model.learn(clip, "7").skipped} == {"erased"}


def test_a_long_clip_gives_no_more_than_the_limit():
    write("set/seven/a.mp4", video([frame_of(7, number) for number in range(60)]))
    Model("model", encoder="edges").learn("set")
    assert limits.FRAMES_LEARNED // 2 <= counts(Model("model"))["seven"] <= limits.FRAMES_LEARNED


def test_the_frames_in_our_own_table_can_be_taught(cli, model):
    write_seconds("clip.mp4", [7, 8])
    rows = list(csv.DictReader(cli("predict", "model", "clip.mp4", "--csv").out.splitlines()))
    model.learn([row | {"label": f"new {row['time']}"} for row in rows])
    assert [row.label for row in model.predict("clip.mp4")] == ["new 0.0", "new 1.0"]


def test_a_camera_is_answered_live_and_a_slow_reader_drops_frames(model, monkeypatch):
    monkeypatch.setattr(live, "_PAUSES", ())
    frames = [np.roll(frame_of(digit), number % 3, 1) for digit in (0, 1) for number in range(100)]
    with rtsp_camera(frames, seconds=5) as address:
        rows = []
        with pytest.raises(BrickworkError, match="cannot be read"):
            for row in model.predict_each(address, every=0.01):
                rows.append(row)
                time.sleep(0.15)
    assert 2 < len(rows) < 50
    assert [label for label, _ in itertools.groupby(row.label for row in rows)][-2:] == ["0", "1"]
    assert "secret" not in str(rows)


def test_an_address_comes_only_from_the_users_own_arguments(model):
    address = "rtsp://viewer:secret@127.0.0.1:1/line"
    with pytest.raises(BrickworkError) as refusal:
        list(model.predict_each(address))
    assert (refusal.value.code, "secret" in str(refusal.value)) == ("camera_failed", False)
    write("a.png", digits(0)[0])
    rows = list(model.predict_each(write_text("list.csv", "path", "a.png", address)))
    assert rows[1].code == "address_not_fetched"
    with pytest.raises(BrickworkError, match="never ends"):
        model.learn(address, "0")


def test_a_watched_folder_is_answered_a_line_at_a_time(model):
    write("inbox/old.png", digits(0)[0])
    command = [*BRICKWORK, "predict", "model", "inbox", "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert json.loads(process.stdout.readline())["label"] == "0"
            picture = encoded(digits(7)[0])
            write("inbox/slow.png", picture[:100])
            write("inbox/next.png.part", picture)
            model.learn(digits(7), "seven")
            time.sleep(1)
            write("inbox/slow.png", picture)
            row = json.loads(process.stdout.readline())
            assert (Path(row["source"]).name, row["label"], row["version"]) == ("slow.png", "seven", model.version)
        finally:
            process.kill()


def test_a_stream_is_read_ahead_within_a_bound_and_no_answer_waits_for_the_next_frame(model):
    taken = []
    may_go_on = threading.Event()

    def frames():
        buffer = np.empty((28, 28), np.uint8)
        for number in itertools.count():
            buffer[:] = digits(number % 5)[0]
            taken.append(number)
            yield buffer
            may_go_on.wait(30)

    stream = model.predict_each(frames())
    assert (next(stream).label, taken) == ("0", [0])
    may_go_on.set()
    assert [row.label for row in itertools.islice(stream, 9)] == list("123401234")
    time.sleep(0.3)
    assert 10 < len(taken) <= 12 + workers.count()


def test_a_generators_error_comes_after_the_answers_before_it(model):
    def frames():
        yield digits(0)[0]
        raise OSError("unplugged")

    stream = model.predict_each(frames())
    assert next(stream).label == "0"
    with pytest.raises(OSError, match="unplugged"):
        next(stream)


def test_a_stream_goes_on_from_the_last_whole_model_while_a_brick_is_half_copied(model, caplog):
    Model("other").learn(digits(7), label=7)
    (brick,) = Path("other").glob("*.brick")
    asked, picture = queue.SimpleQueue(), digits(7, 20, 21)[0]
    rows = model.predict_each(picture for _ in iter(asked.get, None))

    def until(condition):
        for _ in range(500):
            asked.put(True)
            if condition(row := next(rows)):
                return row
            time.sleep(0.01)
        pytest.fail("the stream did not notice")

    version = model.version
    write(model.path / brick.name, brick.read_bytes()[:999])
    assert until(lambda _: "stay those of version" in caplog.text).version == version
    write(model.path / brick.name, brick.read_bytes())
    until(lambda row: row.label == "7")
    asked.put(None)
