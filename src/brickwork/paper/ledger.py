"""A run's settings and its finished work, kept on disk so that it can resume."""

import json
import os
import platform
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from brickwork.base import BrickworkError, log, outputs


@dataclass(frozen=True)
class Settings:
    baseline_epochs: int
    gradient_epochs: int
    most_train: int | None  # Images of each label.
    most_test: int | None


class Ledger:
    def __init__(self, out: Path, settings: Settings, device: torch.device) -> None:
        self.out, self.settings = out, settings
        (out / "finished").mkdir(parents=True, exist_ok=True)
        started = self.remember("settings", lambda: {"settings": asdict(settings), "hardware": _hardware(device)})
        if started["settings"] != asdict(settings):
            raise BrickworkError(
                "other_run_settings",
                f"{out} holds a run with other settings ({started['settings']}). "
                "Give the same --epochs and --quick to resume it, or another --out.",
                folder=out,
            )
        self.hardware: str = started["hardware"]

    def recall(self, key: str) -> Any:
        path = self._path(key)
        return json.loads(path.read_bytes()) if path.is_file() else None

    def remember(self, key: str, work: Callable[[], Any]) -> Any:
        """The result of `work`, which runs only if no earlier run finished it."""
        if self.recall(key) is None:
            log.info(f"Running {key}")
            outputs.write(self._path(key), json.dumps(work()).encode())
        return self.recall(key)

    def _path(self, key: str) -> Path:
        return self.out / "finished" / f"{key.replace('/', '-').replace(' ', '_')}.json"


def _hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)}, PyTorch {torch.__version__}"
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return (
        f"{processor} ({torch.backends.cpu.get_cpu_capability()}), {torch.get_num_threads()} threads on "
        f"{os.cpu_count()} cores, device {device.type}, PyTorch {torch.__version__}"
    )
