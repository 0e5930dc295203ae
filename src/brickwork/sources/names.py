"""What the name of a file or folder says about it."""

import re
import unicodedata

from brickwork.base import BRICK_SUFFIX

MARK = "brickwork-sorted.txt"
IMAGE_SUFFIX = r"\.(?:jpe?g|jfif|png|webp|avif|hei[cf]|tiff?|bmp|gif|mpo|p[bgp]m|jp2)"
TABLES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".lst")
YAML = (".yaml", ".yml")
ANNOTATIONS = (*TABLES, ".json", ".xml")
WORKBOOKS = (".xls", ".xlsx", ".ods", ".numbers")

_OTHER_DOCUMENTS = (
    ".json",
    ".xml",
    ".parquet",
    ".md",
    ".cls",
    ".names",
    ".cache",
    ".py",
    ".npz",
    ".mat",
    ".html",
    ".xmp",
    ".aae",
)
_DOCUMENTS = {*TABLES, *YAML, *WORKBOOKS, *_OTHER_DOCUMENTS}
# Beside a picture of the same name, these belong to it: a Live Photo's clip, edits, tags and annotations.
_COMPANIONS = (".mov", ".xmp", ".aae", ".json", ".xml", ".txt", ".cls", ".thm", ".pp3", ".dop", ".wav", ".srt")
_VIDEOS = (
    ".mp4",
    ".m4v",
    ".mov",
    ".avi",
    ".mkv",
    ".webm",
    ".mts",
    ".m2ts",
    ".ts",
    ".mpg",
    ".mpeg",
    ".wmv",
    ".asf",
    ".3gp",
    ".flv",
    ".ogv",
    ".h264",
    ".264",
    ".h265",
    ".hevc",
    ".mjpeg",
    ".mjpg",
)
_ARCHIVE = re.compile(r"\.(zip|tm|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_IDX = re.compile(r"(idx\d?|ubyte)(\.gz)?$", re.IGNORECASE)
_PROSE = re.compile(r"(readme|licen[cs]e|copying|sample.?submission)\b", re.IGNORECASE)
_IMAGE = re.compile(IMAGE_SUFFIX + "$", re.IGNORECASE)
_CLUTTER = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "@eadir", "$recycle.bin", MARK}
_CLUTTER_ENDINGS = BRICK_SUFFIX, "zone.identifier"
_HOLDERS = {"image", "images", "img", "imgs", "jpegimages", "photos", "pictures", "pics", "data", "dataset"}
_QUALIFIERS = {"all", "raw", "set", "obj", "jpeg", "jpg", "png"}
_ABOUT_IMAGES = re.compile(r"(annotation|label|anno?|xml|meta|metadata|split|list|csv|json|manifest)s?")
_BATCH = re.compile(
    r"(day|week|batch|session|shoot|take|run|part|cam|camera|set)[\W_]*\d+|(19|20)\d\d((\D?\d\d){1,2}(\D.*)?)?"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day"
)
_SPLITS = {
    **dict.fromkeys(("train", "training", "trainval", "trainset"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval"), "val"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
}


def is_image(name: str) -> bool:
    return bool(_IMAGE.search(name))


def is_video(name: str) -> bool:
    return suffix(name) in _VIDEOS


def is_archive(name: str) -> bool:
    return bool(_ARCHIVE.search(name))


def is_idx(name: str) -> bool:
    return bool(_IDX.search(name))


def is_prose(name: str) -> bool:
    return bool(_PROSE.match(name))


def may_be_image(name: str) -> bool:
    """Images are read by content, so only a name that says otherwise rules one out."""
    return is_image(name) or not (suffix(name) in _DOCUMENTS or is_archive(name) or is_idx(name) or is_prose(name))


def stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def owner_stem(name: str) -> str:
    """The stem of the picture that a companion belongs to: `a` for both `a.xmp` and `a.jpg.xmp`."""
    inner = stem(name)
    return stem(inner) if is_video(inner) else without_image_suffix(inner)


def may_be_companion(name: str) -> bool:
    return suffix(name) in _COMPANIONS


def is_masks(name: str) -> bool:
    """A folder such as `masks` or `ground_truth`, whose pictures mark places in other pictures."""
    return bool(re.fullmatch(r"(.*_)?masks?(_dir)?|ground_?truths?|gt|segmentations?", "_".join(_words(name))))


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def without_image_suffix(name: str) -> str:
    return _IMAGE.sub("", name)


def suffix(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER or name.lower().endswith(_CLUTTER_ENDINGS)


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


def is_about_images(name: str) -> bool:
    """A folder such as `annotations`, whose files speak of images that lie beside it."""
    return any(map(_ABOUT_IMAGES.fullmatch, _words(name)))


def is_batch(name: str) -> bool:
    """A name such as `day 2` or a date, which says when pictures were taken and not what they show."""
    return bool(_BATCH.fullmatch(name.casefold()))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def mentions_image(cell: object) -> bool:
    """Whether a cell holds an image's path, its address, or the name of a box in it."""
    text = str(cell)
    return bool(re.search(IMAGE_SUFFIX + r"($|[#?:])", text, re.IGNORECASE)) or is_video(text.partition("#")[0])


def file_stem(name: str) -> str:
    """Safe on every system, from any example's name. A box keeps its place."""
    picture, *parts = re.split(r"[/\\]", name)[-1].split("#")
    stem = "-".join(filter(None, [without_image_suffix(picture), *parts]))
    return (
        re.sub(r'[\x00-\x1f<>:"|?*\ud800-\udfff]', "_", stem).strip(". ").encode()[:150].decode(errors="ignore")
        or "image"
    )
