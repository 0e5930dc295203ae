"""What a file really is, when it is not one that we read."""

import re

from brickwork.base import bad_source

_LFS = rb"version https://git-lfs"
_LFS_CAUSE = "a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository."
_CONVERT = "which we do not read. Save it as JPEG, PNG or TIFF."
_EXPORT = "which we do not read. Export its images into a folder for each label."
_CAUSES = {
    _LFS: _LFS_CAUSE,
    rb"/annex/objects/|(\.\./)*\.git/annex/": "a git-annex pointer, not the file itself. Run `git annex get` on it.",
    rb".{1,3}PNG(?!\r\n\x1a\n)[\r\n]": "a PNG damaged by a transfer as text. Get it again as a binary file.",
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP": "damaged or cut off in its header. Replace it with a whole copy.",
    rb"%PDF": f"a PDF, {_CONVERT}",
    rb"%!PS|\xc5\xd0\xd3\xc6": f"PostScript, {_CONVERT}",
    rb"8BPS": f"a Photoshop file, {_CONVERT}",
    rb".{128}DICM": f"a DICOM file, {_CONVERT}",
    rb".{344}n[+i]1\0": f"a NIfTI volume, {_CONVERT}",
    rb"SIMPLE  =": f"a FITS file, {_CONVERT}",
    rb"v/1\x01": f"an OpenEXR file, {_CONVERT}",
    rb"\xff\x0a|....JXL ": f"a JPEG XL file, {_CONVERT}",
    rb"\0\0\x01\0[^\0]\0": f"a Windows icon, {_CONVERT}",
    rb"FUJIFILMCCD|IIR[OS]|IIU\0|....ftypcrx": "a camera's RAW file, which we do not read. Export it as JPEG.",
    rb"....ftypavi[fs]": "a damaged AVIF file. Replace it with a whole copy.",
    rb"....(ftyp|moov)|RIFF....AVI|\x1aE\xdf\xa3": "a video. Give it a name that ends as one does, such as .mp4.",
    rb"(?i)\W*(<!doctype html|<html)": "a web page, as a failed download leaves. Download it again.",
    rb"(?i)\W*(<\?xml.*)?<svg": f"an SVG drawing, {_CONVERT}",
    rb"\W*(<\?xml.*)?<annotation>": "a Pascal VOC annotation, not an image. To use its boxes, give it as the source.",
    rb"\x93NUMPY": "a NumPy array. Save it as `images` with `numpy.savez`, or pass the loaded array in Python.",
    rb"\x89HDF": f"an HDF5 file, {_EXPORT}",
    rb"MATLAB": f"a MATLAB file, {_EXPORT}",
    rb"SQLite format": f"an SQLite database, {_EXPORT}",
    rb"ARROW1|\xff\xff\xff\xff..\0\0": "an Arrow file, which we do not read. Save it as Parquet.",
    rb"\x80[\x02-\x05]": f"a Python pickle, {_EXPORT}",
    rb"PAR1": "a Parquet file, not an image. Give it as a source, under a name that ends in .parquet.",
    rb"PK\x03\x04": "a ZIP archive, not an image. Unpack it, or give it as a source, under a name that ends in .zip.",
    rb".{257}ustar": "a tar archive, not an image. Unpack it, or give it as a source, under a name that ends in .tar.",
    rb"Rar!": "a RAR archive, which we do not read. Unpack it first.",
    rb"7z\xbc\xaf": "a 7z archive, which we do not read. Unpack it first.",
    rb"\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd": "a compressed file. Unpack it first.",
}
_BY_SUFFIX = {"tfrecord": "a TFRecord file", "tfrec": "a TFRecord file", "mdb": "an LMDB or Access database"}
START = 1024


def what_it_is(start: bytes, name: str = "") -> str | None:
    """The words that follow "it is", from a file's first bytes."""
    by_name = next((f"{what}, {_EXPORT}" for suffix, what in _BY_SUFFIX.items() if f".{suffix}" in name.lower()), None)
    return next((cause for mark, cause in _CAUSES.items() if re.match(mark, start[:START], re.DOTALL)), by_name)


def refuse_stand_in(where: object, start: bytes) -> None:
    if re.match(_LFS, start):
        raise bad_source("lfs_pointer", where, f"is {_LFS_CAUSE}")
