"""Any image model of `transformers` as a backbone, and every backbone on a GPU."""

import contextlib
import logging
import threading
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from brickwork.base import BrickworkError, first_line, labels, option, require_extra
from brickwork.base.tracing import OPSET, Traced
from brickwork.encoders import devices
from brickwork.encoders.networks.pooling import Pooling

_one_batch = threading.Lock()  # PyTorch spreads each over every core, or fills the GPU with it.


class TorchBackbone:
    def __init__(self, folder: Path, pooling: Pooling, device: str, precision: str | None) -> None:
        self._device = torch.device(device)
        self._in_bfloat16 = precision == "bfloat16" if precision else _has_bfloat16(self._device)
        if precision == "int8" or (self._in_bfloat16 and not _has_bfloat16(self._device)):
            raise devices.precision_unavailable(str(precision), f"this encoder cannot run in that on {device}")
        try:
            self._layers = _Layers(folder, pooling).eval().requires_grad_(False).to(self._device)
        except RuntimeError as error:
            if not _is_out_of_memory(error):
                raise
            raise self._out_of_memory() from error
        self.batch_size = self._most_at_once = 4 if device == devices.CPU else 32

    def prepare(self) -> None:
        """PyTorch has nothing to compile."""

    def __call__(self, pixels: np.ndarray) -> Sequence[np.ndarray]:
        if isinstance(pixels, Traced):
            return self._splice(pixels)
        # Autocast is set either way, since the host's own may be on.
        rounding = torch.autocast(self._device.type, torch.bfloat16, enabled=self._in_bfloat16)
        with _one_batch, torch.inference_mode(), rounding:
            parts: list[list[np.ndarray]] = []
            done = 0
            while done < len(pixels) or not parts:  # A large picture comes as many tiles.
                batch = torch.from_numpy(pixels[done : done + self._most_at_once])
                try:
                    parts.append([layer.cpu().numpy() for layer in self._layers(batch.to(self._device))])
                    done += len(batch)
                except RuntimeError as error:
                    if not _is_out_of_memory(error):
                        raise
                    if len(batch) <= 1:
                        raise self._out_of_memory() from error
                    self._most_at_once = len(batch) // 2
        return list(map(np.concatenate, zip(*parts, strict=True)))

    def _out_of_memory(self) -> BrickworkError:
        message = (
            f"The device {self._device} has too little free memory for even one image. Stop what else uses it, or add "
            f"{option('device', 'cpu')}."
        )
        return BrickworkError("device_out_of_memory", message, device=str(self._device))

    def _splice(self, pixels: Traced) -> list[Any]:
        require_extra("export", "Exporting this encoder", "onnxscript")
        example = np.zeros((2, *pixels.shape[1:]), np.float32)
        try:
            with _quiet("torch.onnx"), warnings.catch_warnings(action="ignore"), torch.autocast("cpu", enabled=False):
                program = torch.onnx.export(
                    self._layers,
                    (torch.from_numpy(example),),
                    dynamic_shapes=({0: "batch"},),
                    opset_version=OPSET,
                    optimize=False,  # The optimiser drops tiny constants, such as those that guard a division.
                    verbose=False,
                )
        except torch.onnx.OnnxExporterError as error:
            raise BrickworkError(
                "export_failed",
                f"PyTorch cannot export this encoder ({first_line(error.__cause__ or error)}). Learn with another.",
            ) from error
        assert program
        return pixels.graph.splice(program.model_proto, pixels, [layer[:0] for layer in self(example)])


class _Layers(nn.Module):
    """Only a plain vision transformer has middle tokens to offer."""

    def __init__(self, folder: Path, pooling: Pooling) -> None:
        super().__init__()
        model = _read_model(folder, pooling.with_head)
        self.model, self.pooling = getattr(model, "vision_model", model), pooling

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        output = self.model(pixel_values=pixels.permute(0, 3, 1, 2), output_hidden_states=True)
        states, last = output.hidden_states, output.last_hidden_state.float()
        if last.ndim == 4 or not states or states[0].shape != last.shape:
            return (last,)
        norm = getattr(self.model, "layernorm", None) or nn.Identity()
        depth, head = len(states) - 1, [output.pooler_output.float()] if self.pooling.with_head else []
        return (*(last if at == depth else norm(states[at].float()) for at in self.pooling.blocks(depth)), *head)


def _read_model(folder: Path, with_head: bool) -> Any:
    options: dict[str, Any] = {"use_safetensors": True, "trust_remote_code": False, "local_files_only": True}
    with _quiet("transformers"), _no_progress_bar():
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
        if config.model_type == "siglip":  # The checkpoint may be the image half alone.
            options["config"] = config.vision_config
        model, report = transformers.AutoModel.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, **options
        )
    # transformers leaves at random whatever the checkpoint lacks.
    spare = ("mask_token", "num_batches_tracked", *(() if with_head else ("pooler.", "text_", "logit_")))
    if lacking := sorted(key for key in report["missing_keys"] if not any(part in key for part in spare)):
        raise BrickworkError(
            "encoder_incomplete",
            f"The encoder in {folder} is incomplete: it has no weights for {labels.listing(lacking, 2)}. "
            "Give a checkpoint that transformers' AutoModel loads whole.",
            encoder=folder,
        )
    return model


def _is_out_of_memory(error: RuntimeError) -> bool:
    """Apple's MPS has no error of its own for that."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        # PyTorch's own test looks only at the current device, and says yes for every AMD one.
        return not torch.version.hip and torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextlib.contextmanager
def _quiet(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextlib.contextmanager
def _no_progress_bar() -> Iterator[None]:
    hook = transformers.logging.set_tqdm_hook(lambda make, given, options: make(*given, **options | {"disable": True}))
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(hook)
