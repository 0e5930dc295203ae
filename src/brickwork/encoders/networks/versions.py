"""What each version of a pretrained encoder does. A stored model keeps the version that it was learned with."""

from dataclasses import dataclass

from brickwork.encoders.networks import pooling
from brickwork.encoders.networks.pooling import Pooling


@dataclass(frozen=True)
class Version:
    reads_processor: bool  # Whether it follows both processor files, and not only one's mean and deviation.
    reads_rescaling: bool  # Whether it follows their factor, offset and second division too.
    in_srgb: bool  # Whether it converts a picture's own colour profile.
    siglip_pooling: Pooling
    gives_slack: bool = False  # Whether `unknown` allows for crowded and tiny labels. Calibrations rest on it.


VERSIONS = {
    1: Version(reads_processor=False, reads_rescaling=False, in_srgb=False, siglip_pooling=pooling.CENTRED),
    2: Version(reads_processor=True, reads_rescaling=False, in_srgb=False, siglip_pooling=pooling.HEAD_AND_MEAN),
    3: Version(
        reads_processor=True,
        reads_rescaling=True,
        in_srgb=True,
        siglip_pooling=pooling.HEAD_AND_LAYERS,
        gives_slack=True,
    ),
}
FOR_NEW_MODELS = 3
FOR_NEW_PATCH_MODELS = 1  # They have always seen the whole picture, so new parts go on mixing with stored ones.


def pooling_of(version: Version, model_type: str, for_patches: bool) -> Pooling:
    if for_patches:
        return pooling.EACH_PATCH
    return version.siglip_pooling if model_type.startswith("siglip") else pooling.CENTRED
