"""Drawn scenes: a few shapes on a mottled ground, with their boxes."""

import json

import numpy as np
from PIL import Image, ImageDraw
from samples import write

from brickwork import Boxed

COLOURS = {"disc": (225, 60, 50), "square": (50, 110, 230), "triangle": (245, 205, 50)}


def scene(seed, labels=("disc", "square"), size=(448, 336), zoom=1.0):
    random = np.random.default_rng(seed)
    picture = Image.fromarray(random.integers(90, 135, (9, 12, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
    draw, boxes = ImageDraw.Draw(picture), []
    for label, column in zip(labels, random.permutation(len(labels)), strict=True):
        side, room = round(zoom * random.uniform(75, 95)), size[0] // len(labels)
        left, top = (
            int(column * room + random.integers(5, room - side - 4)),
            int(random.integers(5, size[1] - side - 4)),
        )
        box = left, top, left + side, top + side
        if label == "triangle":
            draw.polygon([(left, box[3]), (left + side / 2, top), box[2:]], COLOURS[label], "black", 3)
        else:
            (draw.ellipse if label == "disc" else draw.rectangle)(box, COLOURS[label], "black", 3)
        boxes.append((box, label))
    return Boxed(np.asarray(picture), boxes)


def write_coco(folder, scenes):
    """The pictures, and `annotations.json` beside them."""
    labels = list(COLOURS)
    images, annotations = [], []
    for number, each in enumerate(scenes, 1):
        write(f"{folder}/{number}.png", each.image)
        images.append({"id": number, "file_name": f"{number}.png"})
        for (left, top, right, bottom), label in each.boxes:
            width, height = right - left, bottom - top
            about = {"id": len(annotations) + 1, "image_id": number, "category_id": labels.index(label) + 1}
            annotations.append(about | {"bbox": [left, top, width, height], "area": width * height, "iscrowd": 0})
    categories = [{"id": number, "name": label} for number, label in enumerate(labels, 1)]
    document = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    return write(f"{folder}/annotations.json", json.dumps(document).encode())


def tray(seed):
    """Twelve white pills on a mottled ground."""
    random = np.random.default_rng(seed)
    picture = Image.fromarray(random.integers(50, 90, (9, 12, 3), np.uint8)).resize(
        (448, 336), Image.Resampling.BICUBIC
    )
    corners = np.mgrid[20:400:108, 20:300:108].reshape(2, -1).T + random.integers(0, 30, (12, 2))
    boxes = [((left, top, left + 50, top + 50), "pill") for left, top in corners.tolist()]
    for box, _ in boxes:
        ImageDraw.Draw(picture).ellipse(box, (240, 236, 225), "grey", 2)
    return Boxed(np.asarray(picture), boxes)
