"""Clocks, memory and tables."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median

import torch

from brickwork.encoders import devices

WORK = Path(__file__).parent / "work"
DOCS = Path(__file__).parent.parent / "docs"
BRICKWORK = [sys.executable, "-m", "brickwork"]

# A child's peak starts at its parent's size, so a small process stands between.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == 'darwin' else 1024))"
)


def seconds(work: Callable[..., object], *arguments: object, repeats: int = 1) -> float:
    """The median time of `work(*arguments)`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return median(times)


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def with_peak_bytes(*command: object) -> tuple[list[str], int]:
    """A command's lines of output, and its peak resident memory."""
    *lines, peak = output_of(sys.executable, "-c", _PEAK, *command).splitlines()
    return lines, int(peak)


def precision() -> str:
    """The one that Brickwork encodes photos in here."""
    return devices.precision() or ("bfloat16" if torch.cpu.get_capabilities().get("avx512_bf16") else "float32")


def product_rate(dtype: str = "float32") -> float:
    """The best rate of a large matrix product in any of three libraries, in operations per second."""
    matrix = torch.randn(2048, 2048).to(getattr(torch, dtype))
    products = [lambda: matrix @ matrix, lambda: torch.nn.functional.linear(matrix.to_mkldnn(), matrix)]
    products += [lambda: matrix.numpy() @ matrix.numpy()] if dtype == "float32" else []
    return 2 * 2048**3 / min(seconds(product) for product in products for _ in range(8))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
