"""The one table of the pretrained encoders that we have tested. Adding one is adding a row. Needs no arithmetic."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from brickwork.encoders.identity import EncoderIdentity

_LEAST_LOGIT = -4.5


@dataclass(frozen=True)
class Scale:
    """How an encoder's vectors lie. docs/method.md says how each constant was chosen."""

    typical: float  # The 95th percentile of a typical label's strict distances.
    unrelated: float | None  # About the least to an image of something else. None if there is no such gap.
    distance: float  # These two scale how far a known image may lie under the mortar, and at what angle.
    angle: float
    sharpness: float
    discount: float = 10.0  # The most by which the mortar may discount a label's own covariance.
    crowding: float = 0.0  # The power of the number of labels by which known images grow more remote.


@dataclass(frozen=True)
class File:
    """A file in our cache. With `tensors`, it is cut from the hub's checkpoint: those whose names start so."""

    name: str
    size: int
    sha256: str
    tensors: tuple[str, ...] = ()


@dataclass(frozen=True)
class TextHalf:
    whole: File
    parts: tuple[File, ...]  # All but its table of tokens, which is most of it, and of which words need a few rows.
    scale: float  # These two make the cosine between words and an image into a logit.
    bias: float
    tokeniser: File = File(
        "tokenizer.json", 34_363_039, "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322"
    )

    @property
    def least_cosine(self) -> float:
        """An image that is less like some words does not show them."""
        return (_LEAST_LOGIT - self.bias) / self.scale


def _text_half(
    whole: tuple[int, str], start: tuple[int, str], blocks: tuple[int, str], scale: float, bias: float
) -> TextHalf:
    """Each file is a size and a checksum."""
    parts = (
        File("text-start.safetensors", *start, ("logit_", "text_model.embeddings.position")),
        File("text-blocks.safetensors", *blocks, ("text_model.encoder.", "text_model.final", "text_model.head.")),
    )
    return TextHalf(File("text.safetensors", *whole, ("logit_", "text_model.")), parts, scale, bias)


@dataclass(frozen=True)
class Row:
    name: str  # On the Hugging Face hub.
    revision: str
    weights: str  # The fingerprint of the whole checkpoint. It is part of the encoder's id.
    image_files: tuple[File, ...]
    scales: Mapping[int, Scale]  # For each version of the encoder.
    image_weights: str | None = None  # The fingerprint of the image half, if the checkpoint has another.
    cut_out_gaps: Mapping[int, str] = field(default_factory=dict)  # For a version, the file of cut_outs.CutOutGap.
    text: TextHalf | None = None


_SMALL_SCALE = Scale(0.25, 0.6, 0.96, 0.19, 24.0)
_REGISTERS_SCALE = Scale(0.22, 0.58, 0.81, 0.22, 22.0)
_BASE_SCALE = Scale(0.23, 0.61, 0.94, 0.14, 22.0)
_GLYPH_SCALE = Scale(0.17, None, 0.96, 0.19, 24.0, discount=1.0)
_UNTESTED_SCALE = Scale(0.25, 0.6, 0.96, 0.19, 24.0)  # For any encoder that has no row.

SIGLIP2 = Row(
    name="google/siglip2-base-patch16-224",
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    weights="03084482d99e3c63c4e6a24f8f5b72fb",
    image_weights="979f47b5b5c1ce6323d7dd53d74adc95",
    image_files=(
        File("config.json", 253, "fe8b5fe6d5734360678fd71c11c21e1ea3364bd8598d34295d9206335973ffd7"),
        File("preprocessor_config.json", 394, "9b36b57ebaf20f09bf4c22100ccc21877ea6bfe5aead0c00c59f8af8ccefacfc"),
        File(
            "model.safetensors",
            371_561_728,
            "306b753bf6061b3ee633d3014cc1e2e7fa59e178cda277f65199085ffb23d052",
            ("vision_model.",),
        ),
    ),
    text=_text_half(
        whole=(1_129_238_728, "3d95fa86018ea135a419ca1bd23490fea59a6e4d74905069ff73ce65a1f597fa"),
        start=(196_936, "4b293538324280e4951ea8ce8fa5a33167870a616164eff75f9b8ac4d42a91df"),
        blocks=(342_609_472, "0c4853b45d04ddde12d228452de0d1b17d112d62edd9f82e05b077428c7caccc"),
        scale=112.669,
        bias=-16.772,
    ),
    cut_out_gaps={3: "siglip2-cut-outs.npy"},
    scales={2: Scale(0.19, 0.49, 0.83, 0.13, 17.0), 3: Scale(0.17, 0.52, 0.83, 0.13, 21.0, crowding=0.06)},
)
SIGLIP2_LARGE = Row(
    name="google/siglip2-large-patch16-256",
    revision="787800c8990e6f058423089178e718139608408c",
    weights="29df0cae949d016f3e5783eccf8bfd93",
    image_weights="f1f3b5179728bccc7851b5faf7f3b26e",
    image_files=(
        File("config.json", 537, "172e39dbf0143b8fe22d2f08921730eb8c397967e58cb37d133161e28aa34104"),
        File("preprocessor_config.json", 394, "d14ba2ee3fd816f3de8abaddc31953565128eaf37c73ad4bed32101a98465aff"),
        File(
            "model.safetensors",
            1_263_873_728,
            "6f212d134b096445a073b8a5e7c1037a296a67392b7c8bf34d30f36566dd348a",
            ("vision_model.",),
        ),
    ),
    text=_text_half(
        whole=(2_262_329_992, "707c5912b114cd6c82137c2d52faa060751a1464af2b6a48236dc8ceeb58bbd5"),
        start=(262_472, "bc51aeabf27f2b044572e1530de460fd70cac9d64f26002c2e17e4ddf9ee979f"),
        blocks=(1_213_490_752, "969136fd962b0567b635cc09663ccea4ec1e4327a9dcc7fadd811e72e0d67320"),
        scale=108.050,
        bias=-16.348,
    ),
    scales={3: Scale(0.17, 0.52, 0.83, 0.13, 21.0, crowding=0.06)},
)
DINOV2_SMALL = Row(
    name="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    weights="6a971851a954fbe45a1c63c16a7f5483",
    image_files=(
        File("config.json", 547, "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d"),
        File("preprocessor_config.json", 436, "14e780d86fa1861f8751f868d7f45425b5feb55c38ca26f152ca5097ab30f828"),
        File("model.safetensors", 88_249_960, "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"),
    ),
    scales={1: _SMALL_SCALE, 3: _SMALL_SCALE},
)
DINOV2_REGISTERS = Row(
    name="facebook/dinov2-with-registers-small",
    revision="0d9846e56b43a21fa46d7f3f5070f0506a5795a9",
    weights="7607e87053c94757a1526bd5f0fb7f64",
    image_files=(
        File("config.json", 1_001, "ae98d74b7fc56b1138ce06940184aa886370b9b1686f9239d30eeb6ef1a2cb37"),
        File("preprocessor_config.json", 436, "14e780d86fa1861f8751f868d7f45425b5feb55c38ca26f152ca5097ab30f828"),
        File("model.safetensors", 88_256_200, "78e7f952c5af83cf6da38f08ff52b062bbe00c1adf39c4c7e0361969f27abae7"),
    ),
    scales={1: _REGISTERS_SCALE, 3: _REGISTERS_SCALE},
)
DINOV2_BASE = Row(
    name="facebook/dinov2-base",
    revision="f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    weights="d6a84943e57a1ad788497e0be1305647",
    image_files=(
        File("config.json", 548, "f7ff4cfa73d2f70647dbf6950541ad25d73082d54c2e7e9bded160c7656b2a70"),
        File("preprocessor_config.json", 436, "14e780d86fa1861f8751f868d7f45425b5feb55c38ca26f152ca5097ab30f828"),
        File("model.safetensors", 346_345_912, "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841"),
    ),
    scales={1: _BASE_SCALE, 3: _BASE_SCALE},
)
ROWS = {row.name: row for row in (SIGLIP2, SIGLIP2_LARGE, DINOV2_SMALL, DINOV2_REGISTERS, DINOV2_BASE)}

ALIASES = {"best": SIGLIP2.name, "fast": DINOV2_SMALL.name, "large": SIGLIP2_LARGE.name}
FOR_PHOTOS = SIGLIP2.name
FOR_SMALL_PICTURES = DINOV2_SMALL.name
FOR_PATCHES = DINOV2_SMALL.name
FOR_WORDS = SIGLIP2.name


def scale_of(encoder: EncoderIdentity) -> Scale:
    if encoder.name == "edges":
        return _GLYPH_SCALE
    scales = ROWS[encoder.name].scales if encoder.name in ROWS else {}
    return scales.get(encoder.version, _UNTESTED_SCALE)


def row_with(weights: str) -> Row | None:
    """The row of a local copy, by the fingerprint of its tensors."""
    return next((row for row in ROWS.values() if weights in (row.weights, row.image_weights)), None)


def text_half_of(encoder: EncoderIdentity) -> TextHalf | None:
    """Version 1 has no output that words could be matched with."""
    row = ROWS.get(encoder.name)
    return row.text if row and encoder.takes_images and encoder.version > 1 else None
