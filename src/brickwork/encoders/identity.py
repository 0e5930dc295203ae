"""What a brick records about its encoder. Needs no arithmetic library."""

import hashlib
import json
from dataclasses import dataclass, field

FITS = ("crop", "pad", "stretch")
VECTORS = "none"  # The `fit` of a user's own vector space, which takes no images.
DEFAULT_PHOTO_ENCODER = "facebook/dinov2-small"


@dataclass(frozen=True)
class EncoderIdentity:
    """Two encoders are the same when their outputs are. The name is only for showing and finding."""

    name: str = field(compare=False)
    id: str
    version: int
    fit: str
    dimension: int

    @property
    def takes_images(self) -> bool:
        return self.fit != VECTORS

    def __str__(self) -> str:
        return (
            f"{self.name} ({f'fit {self.fit}' if self.takes_images else f'{self.dimension} values'}, id {self.id[:8]})"
        )


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def vector_space(name: str, dimension: int) -> EncoderIdentity:
    return EncoderIdentity(name, fingerprint("vectors", name, dimension), 1, VECTORS, dimension)
