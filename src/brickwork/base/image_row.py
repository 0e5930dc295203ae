"""What every answer about one image has, whatever was asked."""

from dataclasses import KW_ONLY, dataclass

from brickwork.base.notices import Warned


@dataclass(frozen=True)
class ImageRow(Warned):
    source: str  # The name of the image, frame or box.
    _: KW_ONLY
    file: str | None = None
    time: float | None = None  # Seconds into its clip.
    taken: str | None = None  # By the camera's clock.
    burst: int | None = None  # The frames of one clip, and the photos of one burst, share a number.
    box: tuple[int, int, int, int] | None = None  # Where it was cut from a larger picture.
    empty: bool = False  # Whether a detector found nothing in it.
    detector_confidence: float | None = None
    detector_category: str | None = None
    version: str | None = None  # Of the model that answered.
