"""Which device and precision to use. PyTorch is imported only if there may be a GPU, or one is named."""

import functools
import os
import platform
import sys
from importlib.util import find_spec

from brickwork.base import BrickworkError, bad_option, first_line, option, require_extra, warn

CPU = "cpu"
# What the drivers of NVIDIA, AMD, WSL, Jetson and Windows leave on disk.
_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "/dev/nvmap", r"%SystemRoot%\System32\nvcuda.dll")


def choose(name: str | None) -> str:
    if name is None or name == "auto":
        return _best()
    if (name := str(name)) != CPU:
        require_extra("torch", f"The device {name!r}", "torch")
        if cause := _failure(name):
            reject(name, cause, is_named=True)
    return name


def reject(name: str, cause: str, *, is_named: bool) -> None:
    """A device that the user named is refused. For one that we chose, the processor stands in."""
    if is_named:
        message = f"The device {name!r} cannot be used ({cause}). Leave {option('device')} out, or give cpu."
        raise BrickworkError("device_unusable", message, device=name)
    warn("gpu_unusable", f"This PyTorch cannot use the GPU ({cause}), so the processor does the work.", device=name)


def precision() -> str | None:
    """What the user asked for. Otherwise each runtime takes bfloat16 where the hardware multiplies it natively."""
    if (asked := os.environ.get("BRICKWORK_PRECISION") or None) not in (None, "float32", "bfloat16", "int8"):
        message = f"BRICKWORK_PRECISION is {asked!r}. Set it to float32, bfloat16 or int8."
        raise bad_option("BRICKWORK_PRECISION", message)
    return asked


def precision_unavailable(asked: str, cause: str) -> BrickworkError:
    message = f"BRICKWORK_PRECISION is {asked}, but {cause}. Unset it, or set it to float32."
    return BrickworkError("precision_unavailable", message, precision=asked)


@functools.cache
def _best() -> str:
    apple = sys.platform == "darwin" and platform.machine() == "arm64"
    if not (apple or any(os.path.exists(os.path.expandvars(each)) for each in _DRIVERS)) or not find_spec("torch"):
        return CPU
    import torch

    name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else CPU
    if cause := _failure(name):
        reject(name, cause, is_named=False)
        return CPU
    return name


def _failure(name: str) -> str | None:
    import torch

    try:
        torch.ones(1, device=name).add(1).cpu()  # A GPU too old for this build takes tensors, and fails on arithmetic.
    except (RuntimeError, AssertionError, ImportError) as error:
        return "there is no such kind" if "Expected one of" in str(error) else first_line(error)
    return None
