"""Drawn parts for the tests of inspection."""

import numpy as np
from PIL import Image, ImageDraw

BLUE, RED = (60, 120, 190), (190, 60, 50)
SMALL_PARTS = [(150, 470), (230, 470), (310, 470), (390, 470), (470, 470), (550, 470)]


def _photographed(picture, random, light=1.0):
    pixels = np.asarray(picture.reduce(2), float) * light * random.uniform(0.95, 1.05)
    return (pixels + random.normal(0, 3, (*pixels.shape[:2], 1))).clip(0, 255).astype(np.uint8)


def flange(seed, colour=BLUE, light=1.0, turn=0, holes=4, mark=None, ground=(55, 57, 60), radius=235):
    """A painted disc with bolt holes. A `mark` is a "scratch" or a "stain"."""
    random = np.random.default_rng(seed)
    picture = Image.new("RGB", (672, 672), ground)
    draw, (x, y) = ImageDraw.Draw(picture), 336 + random.uniform(-15, 15, 2)
    draw.circle((x, y), radius, colour)
    draw.circle((x, y), 80, ground)
    for angle in np.radians(turn + random.uniform(-5, 5) + 90 * np.arange(holes)):
        draw.circle((x + 160 * np.cos(angle), y + 160 * np.sin(angle)), 28, ground)
    if mark == "scratch":
        draw.line([x + 60, y + 95, x + 150, y + 130], (230, 230, 230), 6)
    if mark == "stain":
        draw.circle((x - 110, y - 110), 34, (30, 70, 110))
    return _photographed(picture, random, light)


def board(seed, missing=None, moved=0, turn=0, shift=0, wires=()):
    """A green board with a chip, a capacitor that may be `moved` right, and six small parts."""
    random = np.random.default_rng(seed)
    picture = Image.new("RGB", (672, 672), (200, 200, 195))
    draw = ImageDraw.Draw(picture)
    draw.rectangle((90, 120, 600, 550), (30, 110, 60))
    draw.rectangle((150, 170, 290, 280), (25, 25, 28))
    draw.circle((380 + moved, 340), 30, (190, 190, 200))
    for at, (x, y) in enumerate(SMALL_PARTS):
        if at != missing:
            draw.rectangle((x - 11, y - 11, x + 11, y + 11), (210, 170, 90))
    for at, colour in enumerate(wires):
        draw.circle((400 + 100 * at, 210), 28, colour)
    place = {"translate": tuple(np.add(random.uniform(-8, 8, 2), (shift, 0))), "fillcolor": (200, 200, 195)}
    picture = picture.rotate(turn + random.uniform(-1.5, 1.5), Image.Resampling.BICUBIC, **place)
    return _photographed(picture, random)
