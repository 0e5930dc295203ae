"""`export`: a whole model, from pixels to answers, as one ONNX file."""

import json
import logging
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn
from torch.nn import functional

from brickwork import confidence, images
from brickwork.assembly import Assembly
from brickwork.bricks.brick import Brick
from brickwork.compute import CPU
from brickwork.encoders import loading
from brickwork.encoders.encoder import Encoder
from brickwork.errors import BrickworkError, first_line

MOST_BYTES = 2**31 - 2**24  # Protocol buffers end at 2 GiB, and the graph needs a little of that.
_OUTPUTS = ["distances", "probabilities", "unknown"]


class _Whole(nn.Module):
    def __init__(self, encoder: Encoder, assembly: Assembly, with_mortar: bool, tolerance: float) -> None:
        super().__init__()
        self.encoder, self.strict = encoder.network, assembly.network(with_mortar=False)
        network = assembly.network(with_mortar)
        self.with_mortar = None if network is self.strict else network
        self.sharpness = confidence.sharpness(assembly.bricks, with_mortar)
        self.reach = nn.Buffer(torch.tensor([tolerance * confidence.reach(brick) for brick in assembly.bricks]))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        vectors = self.encoder(images)
        strict = self.strict(vectors)
        distances = self.with_mortar(vectors) if self.with_mortar else strict
        remoteness = (strict / self.reach).gather(1, distances.argmin(1, keepdim=True))[:, 0]
        unknown = remoteness * confidence.contest(distances) > 1
        return distances, confidence.probabilities(distances, self.sharpness), unknown


def to_onnx(bricks: Sequence[Brick], encoder_name: str | None, with_mortar: bool, tolerance: float) -> bytes:
    assembly = Assembly(bricks)
    encoder = loading.load_recorded(assembly.recipe.encoder, encoder_name, None, CPU, torch.float32)
    # The unknown rule needs the bricks a second time, without mortar.
    copies = 2 if with_mortar and not assembly.recipe.gradient else 1
    numbers = sum(t.size for b in bricks for name, t in b.tensors.items() if name in ("factors", "means", "weights"))
    _check_size(_bytes(encoder.network) + 4 * copies * numbers)
    whole = _Whole(encoder, assembly, with_mortar, tolerance).eval()
    _check_size(_bytes(whole))
    probes = _probes(encoder)
    model = _trace(whole, probes[:2])
    resize = {
        "width": encoder.side,
        "height": encoder.side,
        "mode": "L" if encoder.grey else "RGB",
        "fit": encoder.identity.fit,
        "resample": "bicubic",
        "background": images.BACKGROUND,
    }
    onnx.helper.set_model_props(
        model, {"labels": json.dumps(assembly.labels), "resize": json.dumps(resize), "encoder": encoder.identity.name}
    )
    data = model.SerializeToString()
    del model
    _verify(data, probes, encoder, assembly, with_mortar, tolerance)
    return data


def _bytes(module: nn.Module) -> int:
    return sum(tensor.nbytes for tensor in (*module.parameters(), *module.buffers()))


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise BrickworkError(
            f"The export would take {size / 1e9:.1f} GB, and one ONNX file holds 2 GB. "
            "Export with --no-mortar, which halves it, or assemble a model of fewer labels."
        )


def _probes(encoder: Encoder) -> Tensor:
    """Random pictures, from coarse to fine."""
    random, channels = torch.Generator().manual_seed(0), 1 if encoder.grey else 3
    noise = (torch.rand(1, channels, detail, detail, generator=random) for detail in (3, 5, 8, 14, 28))
    pictures = torch.cat([functional.interpolate(each, encoder.side, mode="bilinear") for each in noise])
    return (255 * pictures).to(torch.uint8).permute(0, 2, 3, 1).contiguous()


def _trace(whole: nn.Module, example: Tensor) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.onnx.export(
                whole,
                (example,),
                input_names=["images"],
                output_names=_OUTPUTS,
                dynamic_shapes=({0: "batch"},),
                opset_version=18,
                optimize=False,  # The optimiser drops tiny constants, such as those that guard a division.
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise BrickworkError(
            f"PyTorch cannot export this encoder ({first_line(error.__cause__ or error)}). Learn with another."
        ) from error
    assert program
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
    return model


def _verify(
    data: bytes, probes: Tensor, encoder: Encoder, assembly: Assembly, with_mortar: bool, tolerance: float
) -> None:
    runtime = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    distances, probabilities, unknown = runtime.run(_OUTPUTS, {"images": probes.numpy()})
    vectors = encoder.network(probes)
    expected = assembly.distances(vectors, with_mortar)
    answers = assembly.predict(vectors, [""] * len(vectors), 1, with_mortar, tolerance)
    if not (
        np.allclose(distances, expected.numpy(), rtol=5e-3)
        and np.allclose(probabilities, assembly.probabilities(expected, with_mortar).numpy(), atol=0.02)
        and unknown.tolist() == [answer.unknown for answer in answers]
    ):
        raise BrickworkError(
            "ONNX Runtime's answers differ from the model's, so no file was written. "
            "Upgrade onnxruntime, onnxscript and torch, and try again."
        )
