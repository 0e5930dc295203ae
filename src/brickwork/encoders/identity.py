"""What a brick records about its encoder. Needs no arithmetic library."""

import hashlib
import json
from dataclasses import dataclass, field

FITS = ("crop", "pad", "stretch")
VECTORS = "none"  # The `fit` of a user's own vector space, which takes no images.
MOST_PATCHES = 2**16  # Of one picture.


@dataclass(frozen=True)
class EncoderIdentity:
    """Two encoders are the same when their outputs are. The name is only for showing and finding."""

    name: str = field(compare=False)
    id: str
    version: int
    fit: str
    dimension: int
    detail: int = field(default=0, compare=False)  # About how many patches it cuts a picture into. 0 for one vector.

    def stored(self) -> dict[str, object]:
        """The detail is stored with a brick's settings."""
        return {"name": self.name, "id": self.id, "version": self.version, "fit": self.fit, "dimension": self.dimension}

    @property
    def takes_images(self) -> bool:
        return self.fit != VECTORS

    def __str__(self) -> str:
        how = f"version {self.version}, fit {self.fit}" if self.takes_images else f"{self.dimension} values"
        return f"{self.name} ({how}, id {self.id[:8]})"


def patch_fit(detail: int) -> str:
    """What a brick file says for the `fit` of an encoder of patches."""
    return f"{detail} patches"


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def vector_space(name: str, dimension: int) -> EncoderIdentity:
    return EncoderIdentity(name, fingerprint("vectors", name, dimension), 1, VECTORS, dimension)
