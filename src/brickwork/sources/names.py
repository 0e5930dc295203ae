"""What the name of a file or folder says about it."""

import re

from brickwork.base.paths import BRICK_SUFFIX

MARK = "brickwork-sorted.txt"
IMAGE_SUFFIX = r"\.(?:jpe?g|jfif|png|webp|avif|hei[cf]|tiff?|bmp|gif|mpo|p[bgp]m|jp2)"

_IMAGE = re.compile(IMAGE_SUFFIX + "$", re.IGNORECASE)
_CLUTTER = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "@eadir", "$recycle.bin", MARK}
_HOLDERS = {"image", "images", "img", "imgs", "jpegimages", "photos", "pictures", "pics", "data", "dataset"}
_QUALIFIERS = {"all", "raw", "set", "obj", "jpeg", "jpg", "png"}
_SPLITS = {
    **dict.fromkeys(("train", "training", "trainval", "trainset"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval"), "val"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
}


def is_image(name: str) -> bool:
    return bool(_IMAGE.search(name))


def without_image_suffix(name: str) -> str:
    return _IMAGE.sub("", name)


def suffix(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER or name.lower().endswith(BRICK_SUFFIX)


def is_placeholder(name: str) -> bool:
    """iCloud leaves `.a.jpg.icloud` where it has taken `a.jpg` off the disk."""
    return name.startswith(".") and name.endswith(".icloud") and not is_clutter(name[1:].removesuffix(".icloud"))


def split_kind(name: str) -> str | None:
    """`train`, `val` or `test`, if one word of the name says so, as in `seg_train` or `val2017`."""
    return next((_SPLITS[word] for word in _words(name) if word in _SPLITS), None)


def apart_from_split(name: str) -> tuple[str, ...]:
    """The words that say more than which split it is and that it holds images."""
    return tuple(word for word in _words(name) if not any(word in each for each in (_SPLITS, _HOLDERS, _QUALIFIERS)))


def is_split(name: str) -> bool:
    return split_kind(name) is not None and not apart_from_split(name)


def is_holder(name: str) -> bool:
    """A name such as `images` or `raw_data`, which says only that the pictures are inside."""
    return not _HOLDERS.isdisjoint(_words(name)) and not apart_from_split(name)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())
