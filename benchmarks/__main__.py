"""Runs the chosen sections, and replaces each in the page as it finishes."""

import argparse
import importlib
import inspect
import os
import subprocess
import sys
from pathlib import Path

import torch

from benchmarks.measuring import DOCS, WORK, precision
from brickwork.base import workers

SECTIONS = {
    "accuracy": "Accuracy",
    "confidence": "Unknown images and probabilities",
    "from_less": "Naming from less",
    "noticing": "Noticing what is new",
    "cameras": "Bursts, video and sorting",
    "pack_shots": "Pack shots",
    "heads": "Other heads on the same vectors",
    "glyph_heads": "Other heads, on glyphs",
    "incremental": "Class-incremental CIFAR-100",
    "encoders": "Encoders",
    "inspection": "Inspection",
    "verdicts": "Verdicts of inspection",
    "finding": "Finding objects",
    "counting": "Counting what passes",
    "correcting": "Albums, forgetting and history",
    "tenth_label": "Adding a label, against retraining a CNN",
    "photos": "Photos per second",
    "portability": "The same answers in another precision or runtime",
    "scale": "Start-up, many labels and memory",
    "cluster": "A Dask cluster",
    "serving": "The server",
}
INTRODUCTION = """# Benchmarks

`benchmarks/run --data DIR [SECTION...]` writes this page. `DIR` holds the data sets that it names. The first run
installs the peers in `benchmarks/work`. Accuracies use the [store of vectors](guide.md#encoders), and timings do not.
A ratio compares two measurements of one run, and timings vary by about 15%. Each section ends with its name and
hardware. No GPU has been measured.
"""


def run_section(name: str, data: Path) -> None:
    module = importlib.import_module(f"benchmarks.{name}")
    processor = torch.cpu.get_capabilities().get("cpu_name")
    instructions = torch.backends.cpu.get_cpu_capability()
    hardware = f"`{name}`: {workers.count()} cores, {processor}, {instructions}, {precision()}."
    with torch.no_grad():
        blocks = [*module.run(data), hardware]
    print("\n\n".join(blocks), flush=True)
    write_section(SECTIONS[name], [inspect.getdoc(module), *blocks])


def write_section(title: str, blocks: list[str]) -> None:
    page = DOCS / "benchmarks.md"
    written = page.read_text(encoding="utf-8").split("\n## ")[1:] if page.exists() else []
    bodies = dict(section.split("\n", 1) for section in written) | {title: "\n\n".join(blocks)}
    sections = [f"## {heading}\n\n{bodies[heading].strip()}" for heading in SECTIONS.values() if heading in bodies]
    page.write_text("\n\n".join([INTRODUCTION.strip(), *sections]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"there is no section {min(unknown)}")
    WORK.mkdir(exist_ok=True)
    os.environ["BRICKWORK_KEEP_VECTORS"] = "0"  # Timings are taken without the store.
    if len(arguments.sections) == 1:
        run_section(arguments.sections[0], arguments.data.resolve())
    else:
        for section in arguments.sections or SECTIONS:  # A process each, so that none inherits another's memory.
            subprocess.run([sys.executable, "-m", "benchmarks", "--data", arguments.data, section], check=True)
