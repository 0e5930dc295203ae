"""What a brick records about its encoder. Needs no arithmetic library."""

import hashlib
import json
import re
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

    @property
    def takes_images(self) -> bool:
        return self.fit != VECTORS

    def __str__(self) -> str:
        how = f"version {self.version}, fit {self.fit}" if self.takes_images else f"{self.dimension} values"
        return f"{self.name} ({how}, id {self.id[:8]})"


def patch_fit(detail: int) -> str:
    """The `fit` of an encoder that gives a vector for each patch of the whole picture."""
    return f"{detail} patches"


def detail_of(fit: str) -> int | None:
    return int(found[1]) if (found := re.fullmatch("([1-9][0-9]*) patches", fit)) else None


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def vector_space(name: str, dimension: int) -> EncoderIdentity:
    return EncoderIdentity(name, fingerprint("vectors", name, dimension), 1, VECTORS, dimension)
