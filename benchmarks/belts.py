"""Belts of objects whose places are known, for the tests and the benchmark of counting."""

from dataclasses import dataclass, replace

import av
import numpy as np
from PIL import Image, ImageDraw

from brickwork import Boxed, FoundObject
from brickwork.sources.moving.video import Shown
from brickwork.tasks.counting.following import Follower
from brickwork.tasks.counting.gates import Gates, Line

WIDTH, HEIGHT, SIDE, RATE = 480, 200, 44, 25
LINE = WIDTH / 2, 0, WIDTH / 2, HEIGHT


@dataclass
class Belt:
    """It moves to the right, until all of its objects have left the picture."""

    count: int = 200
    gaps: tuple[float, float] = (0.3, 2.0)  # Between two objects, in their size.
    speed: float = 6  # Pixels in a frame.
    stops: bool = False
    reverses: bool = False
    post: tuple[float, float] = (0, 0)  # What lies between these columns is hidden.
    seed: int = 0

    def frames(self):
        """The boxes of each frame, hidden or not."""
        random = np.random.default_rng(self.seed)
        lefts = -np.cumsum(SIDE * (1 + random.uniform(*self.gaps, self.count)))
        tops = 70 + random.uniform(-8, 8, self.count)
        while lefts[-1] < WIDTH:
            moves = [self.speed] * random.integers(40, 120)
            moves += [0] * random.integers(20, 100) * self.stops + [-self.speed] * random.integers(
                5, 25
            ) * self.reverses
            for move in moves:
                lefts = lefts + move
                boxes = np.stack([lefts, tops, lefts + SIDE, tops + SIDE], axis=1)
                yield boxes[(lefts > -SIDE) & (lefts < WIDTH)]

    def visible(self, boxes):
        """The part of each that shows, where most of it does."""
        boxes, (start, end) = boxes.clip(0, WIDTH), self.post
        is_before = boxes[:, 0] + boxes[:, 2] < start + end
        boxes[is_before, 2] = boxes[is_before, 2].clip(max=start)
        boxes[~is_before, 0] = boxes[~is_before, 0].clip(min=end)
        return boxes[boxes[:, 2] - boxes[:, 0] > SIDE / 2]

    def seen(self, boxes, random):
        """What a fair detector would give: each loosely, and now and then not at all."""
        boxes = self.visible(boxes)
        boxes = boxes[random.random(len(boxes)) > 0.03]
        return boxes + random.normal(0, 1.5, boxes.shape)

    def drawn(self, boxes):
        """Tins from above, on a grainy belt."""
        picture = Image.fromarray(np.random.default_rng(0).normal(60, 6, (HEIGHT, WIDTH)).astype(np.uint8)).convert(
            "RGB"
        )
        pen = ImageDraw.Draw(picture)
        for box in boxes:
            pen.ellipse(box.tolist(), (215, 185, 95), (120, 90, 30), 2)
            pen.ellipse((box + np.array([9, 9, -9, -9])).tolist(), outline=(160, 130, 60), width=2)
        if self.post[1]:
            pen.rectangle((self.post[0], 0, self.post[1], HEIGHT), (130, 135, 145))
        return picture

    def lesson(self):
        """Three boxed frames, of another run of the same belt."""
        frames = [boxes for boxes in replace(self, seed=self.seed + 1).frames() if len(boxes) > 2][100:700:200]
        return [Boxed(self.drawn(its), [(box, "tin") for box in self.visible(its).round().tolist()]) for its in frames]

    def film(self, file):
        with av.open(str(file), "w") as output:
            stream = output.add_stream("libx264", rate=RATE, width=WIDTH, height=HEIGHT, options={"preset": "veryfast"})
            for boxes in self.frames():
                output.mux(stream.encode(av.VideoFrame.from_image(self.drawn(boxes))))
            output.mux(stream.encode())
        return file


BELTS = {
    "apart": Belt(),
    "touching": Belt(gaps=(0, 0.05)),
    "stops": Belt(stops=True),
    "reversals": Belt(reverses=True),
    "a post before the line": Belt(post=(100, 170)),
    "a post on the line": Belt(post=(210, 270)),
    "all at once": Belt(gaps=(0, 0.5), stops=True, reverses=True, post=(100, 170)),
}


def followed(belt, line=LINE, frames=None):
    """The direction of each count, or None if it gave up, and the share of the frames that it looked at."""
    follower, gates, random = Follower(0.5), Gates(line and Line.of(line), []), np.random.default_rng(1)
    directions, looks = [], []
    for number, boxes in enumerate(frames or belt.frames()):
        pixels = np.zeros((4, 600), np.uint8)
        pixels[:, boxes[:, 2].astype(int)] = 255

        def find(frame, boxes=boxes):
            looks.append(frame.start)
            return [FoundObject(tuple(box), "can", 0.9, False) for box in belt.seen(boxes, random)]

        follower.see(Shown(number / RATE, (number + 1) / RATE, lambda _, pixels=pixels: pixels), find)
        directions += [direction for _, _, direction in gates.passing(follower.tracks)]
        if follower.is_outrun:
            return None, 1
    return directions, len(looks) / (number + 1)
