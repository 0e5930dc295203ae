"""The README's examples, run as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from clips import video
from samples import ROOT, colours, write, write_folder
from scenes import scene, write_coco

from brickwork import Model

README = (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.fixture
def _photos(tiny_encoder, dinov2):
    """Everything that the examples mention. `shop` starts with a small encoder, to keep them quick."""
    tones = {"Apple": (200, 30, 30), "Lemon": (220, 220, 40)}
    for seed, folder in enumerate(("photos", "test-photos")):
        write_folder(folder, [(image, name) for name, tone in tones.items() for image in colours(tone, 4, seed)])
    for name, image in zip(("kiwi-1.jpg", "kiwi-2.jpg", "new.jpg"), colours((90, 140, 40)), strict=False):
        write(name, image)
    for folder, tone, seed in (("inbox", tones["Apple"], 2), ("good", (99, 99, 99), 0), ("today", (99, 99, 99), 1)):
        for at, image in enumerate(colours(tone, 4, seed)):
            write(f"{folder}/{at}.png", image)
    write_coco("boxed-photos", [scene(0)])
    write("belt.mp4", video([np.full((480, 640, 3), 90, np.uint8)] * 2))
    Model("till", encoder=tiny_encoder).learn("boxed-photos", find=True, settings={"detail": 100})
    Model("shop", encoder=tiny_encoder).learn("photos", only=["Apple"])
    Model("their-shop", encoder=tiny_encoder).learn(colours((240, 150, 30)), label="Mango")


@pytest.mark.usefixtures("_photos")
def test_the_commands(cli):
    commands = re.findall(r"^brickwork (?!serve)(.+)$", README, re.MULTILINE)
    assert len(commands) >= 5
    for command in commands:
        assert (finished := cli(*shlex.split(command, comments=True))).code == 0, finished.err
    assert Model("shop").labels == ["Apple", "Lemon", "Mango"]
    assert len(Model("shop").examples("new.jpg")) == 1
    assert len(list(Path("maps").iterdir())) == 4


@pytest.mark.usefixtures("_photos")
def test_the_python_example(capsys):
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("Kiwi")


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (file or page.name)
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
