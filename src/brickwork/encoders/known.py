"""The encoders that we have tested, as data. Needs no arithmetic library."""

from dataclasses import dataclass

from brickwork.encoders.identity import DEFAULT_PHOTO_ENCODER, EncoderIdentity


@dataclass(frozen=True)
class Scale:
    """How an encoder's vectors lie. docs/method.md says how each constant was chosen."""

    typical: float = 0.25  # The 95th percentile of a typical label's strict distances.
    unrelated: float | None = 0.6  # About the least to an image of something else. None if there is no such gap.
    distance: float = 0.96  # These two scale how far a known image may lie under the mortar, and at what angle.
    angle: float = 0.19
    sharpness: float = 24.0
    discount: float = 10.0  # The most by which the mortar may discount a label's own covariance.


@dataclass(frozen=True)
class Known:
    revision: str
    weights: str  # Their fingerprint, by which a local copy is recognised.
    scale: Scale
    version: int = 1  # The one that `scale` is for.
    has_words: bool = False


BEST = "google/siglip2-base-patch16-224"
KNOWN = {
    DEFAULT_PHOTO_ENCODER: Known(
        "ed25f3a31f01632728cabb09d1542f84ab7b0056", "6a971851a954fbe45a1c63c16a7f5483", Scale()
    ),
    "facebook/dinov2-with-registers-small": Known(
        "0d9846e56b43a21fa46d7f3f5070f0506a5795a9",
        "7607e87053c94757a1526bd5f0fb7f64",
        Scale(0.22, 0.58, 0.81, 0.22, 22.0),
    ),
    "facebook/dinov2-base": Known(
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        "d6a84943e57a1ad788497e0be1305647",
        Scale(0.23, 0.61, 0.94, 0.14, 22.0),
    ),
    BEST: Known(
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        "03084482d99e3c63c4e6a24f8f5b72fb",
        Scale(0.19, 0.49, 0.83, 0.13, 17.0),
        version=2,
        has_words=True,
    ),
}
_GLYPHS = Scale(typical=0.17, unrelated=None, discount=1.0)


def scale_of(encoder: EncoderIdentity) -> Scale:
    """Any other encoder borrows the default's."""
    known = KNOWN.get(encoder.name)
    if known and known.version == encoder.version:
        return known.scale
    return _GLYPHS if encoder.name == "edges" else KNOWN[DEFAULT_PHOTO_ENCODER].scale


def name_of(weights: str) -> str | None:
    return next((name for name, known in KNOWN.items() if known.weights == weights), None)
