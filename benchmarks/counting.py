"""`traffic` is 38 seconds of a road, from ahmetozlu's vehicle_counting_tensorflow (MIT). Its boxes, and its count of
8, are model-labelled. Finding in every frame is timed on one frame a second.

Each belt has 200 objects. The trackers get the same boxes, which are loose by 1.5 pixels, cut by the post, and
missing 3% of the time; no picture is searched. ByteTrack is supervision's. It sees every frame, and counts by our
rule for the line. The last belt is also drawn and filmed, and counted by a model that was taught three frames of it.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from benchmarks.belts import BELTS, LINE, RATE, Belt, followed
from benchmarks.measuring import seconds, table, with_peak_bytes
from brickwork import Model
from brickwork.tasks.counting.gates import Gates, Line
from brickwork.tasks.counting.tracking import Track


def by_bytetrack(belt: Belt) -> int:
    import supervision

    tracker = supervision.ByteTrack(lost_track_buffer=120, frame_rate=RATE, minimum_matching_threshold=0.9)
    gates, random, tracks, count = Gates(Line.of(LINE), []), np.random.default_rng(1), {}, 0
    for boxes in belt.frames():
        seen = belt.seen(boxes, random)
        found = tracker.update_with_detections(supervision.Detections(seen, confidence=np.full(len(seen), 0.9)))
        for number, box in zip(found.tracker_id, found.xyxy, strict=True):
            track = tracks.setdefault(number, Track(number, box[:2], box[2:]))
            track.middle, track.size, track.hits = (box[:2] + box[2:]) / 2, box[2:] - box[:2], track.hits + 1
            track.votes["can"] += 1
        count += len(list(gates.passing(tracks[number] for number in found.tracker_id)))
    return count


def from_pictures(belt: Belt) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        model = Model(Path(scratch, "belt"))
        model.learn(belt.lesson(), find=True)
        return len(model.count(belt.film(Path(scratch, "belt.mp4")), line=LINE))


def peak_for(minutes: int, model: Model, frames: list) -> int:
    """At two frames a second. The scene changes every three minutes."""
    file = model.path.parent / f"{minutes}.mp4"
    with av.open(str(file), "w") as output:
        stream = output.add_stream(
            "libx264", rate=2, width=320, height=176, options={"preset": "ultrafast", "qp": "10"}
        )
        for number in range(120 * minutes):
            frame = av.VideoFrame.from_ndarray(frames[number // 360 % len(frames)], "rgb24")
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return with_peak_bytes(sys.executable, "-m", "brickwork", "count", model.path, file)[1]


def run(data: Path) -> Iterator[str]:
    clip = data / "traffic" / "traffic.mp4"
    with av.open(str(clip)) as container:
        pixels = [frame.to_ndarray(format="rgb24", width=320, height=176) for frame in container.decode(video=0)]
    with tempfile.TemporaryDirectory() as scratch:
        model, rows = Model(Path(scratch, "road")), []
        model.learn(data / "traffic" / "boxes.csv", find=True)
        every_frame = seconds(model.find, clip) / 38 * len(pixels)
        for y in (195, 215, 235):
            start = time.perf_counter()
            directions = [row.direction for row in model.count(clip, line=(150, y, 640, y))]
            share = (time.perf_counter() - start) / every_frame
            rows.append([f"At {y} pixels", len(directions), directions.count("down"), f"{share:.2f}×"])
            print(rows[-1], flush=True)
        yield table(["The line in `traffic`", "Counted", "Down", "Time, to finding in every frame"], rows)
        ratio = peak_for(60, model, pixels[::400]) / peak_for(6, model, pixels[::400])
    rows = []
    for name, belt in BELTS.items():
        directions, share = followed(belt)
        rows.append([name.capitalize(), len(directions), f"{100 * share:.0f}", by_bytetrack(belt)])
    yield table(["Belt", "Counted", "Frames looked at (%)", "ByteTrack"], rows)
    yield f"From its pictures, the last belt counts {from_pictures(BELTS['all at once'])}."
    yield f"The peak memory for an hour of a mostly still clip is {ratio:.2f}× that for six minutes."
