"""The one decoder, on generated files and on the public samples."""

import io
import struct
import subprocess
import sys
import zlib
from unittest.mock import Mock

import numpy as np
import pillow_heif
import png
import pytest
from PIL import Image
from samples import colours, digits, encoded, warnings_in, write

from brickwork import BrickworkError, Model, UnreadableImage
from brickwork.sources.decoding import images
from brickwork.sources.decoding import pixels as pixel_rules

pillow_heif.register_heif_opener()  # The tests write and open HEIF files themselves.


def pixels(picture, size=None):
    with images.upright(picture) as image:
        image = image.convert("RGB")
        return np.asarray(image.resize(size) if size else image).astype(float)


def difference(one, other, size=None):
    return np.abs(pixels(one, size) - pixels(other, size)).mean()


def test_every_pngsuite_file_matches_an_independent_decoder(shared):
    files = sorted((shared / "image-files" / "pngsuite").glob("*.png"))
    assert len(files) == 161
    for file in files:
        reader = png.Reader(bytes=file.read_bytes())
        reader.preamble()
        reader.sbit = None  # Otherwise pypng drops the bits that the file calls insignificant.
        width, height, rows, info = reader.asRGBA()
        rgba = np.array([list(row) for row in rows]).reshape(height, width, 4) / (2 ** info["bitdepth"] - 1)
        expected = 255 * rgba[..., :3] * rgba[..., 3:] + 128 * (1 - rgba[..., 3:])
        assert np.abs(pixels(file) - expected).max() <= 2, file.name


@pytest.mark.parametrize("number", range(2, 9))
def test_exif_orientations(shared, number):
    folder = shared / "image-files" / "exif-orientation"
    assert difference(folder / "Landscape_1.jpg", folder / f"Landscape_{number}.jpg", (180, 120)) < 1.5


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "AVIF", "HEIF", "TIFF", "PNG"])
def test_a_turned_photo_is_set_upright_once(kind):
    pixels(encoded(digits(0)[0]))  # Registers HEIF.
    upright = np.zeros((40, 64, 3), np.uint8)
    upright[:20, :20] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    assert difference(encoded(np.rot90(upright), kind, exif=exif.tobytes()), upright) < 5


@pytest.mark.parametrize(
    ("name", "same_as", "within"),
    [
        ("pillow/hopper.jpg", "pillow/hopper.png", 5),
        ("pillow/hopper.webp", "pillow/hopper.png", 5),
        ("pillow/hopper.avif", "pillow/hopper.png", 5),
        ("pillow/hopper_orientation_6.webp", "pillow/hopper.png", 5),
        ("pillow/rot0mir0.avif", "pillow/rot1mir0.avif", 9),
        ("pillow/pil_sample_cmyk.jpg", "pillow/pil_sample_rgb.jpg", 5),
        ("pillow/tiff_strip_cmyk_jpeg.tif", "pillow/pil_sample_rgb.jpg", 8),
        ("pillow/16bit.cropped.tif", "pillow/16bit.MM.cropped.tif", 0),
        ("pillow/tiff_16bit_RGB.tiff", "pillow/tiff_16bit_RGB_target.png", 0),
    ],
)
def test_samples_match_their_twins(shared, name, same_as, within):
    assert difference(shared / "image-files" / name, shared / "image-files" / same_as) <= within


@pytest.mark.parametrize(
    ("name", "darkest", "brightest"),
    [("16bit.cropped.tif", 73, 173), ("12in16bit.tif", 0, 247), ("10ct_32bit_128.tiff", 0, 255)],
)
def test_deep_images_follow_the_documented_rule(shared, name, darkest, brightest):
    decoded = pixels(shared / "image-files" / "pillow" / name)
    assert (decoded.min(), decoded.max()) == (darkest, brightest)


@pytest.mark.parametrize(
    "name", ["sugarshack.mpo", "frozenpond.mpo", "iss634.webp", "multipage.tiff", "flower.webp", "exif.avif"]
)
def test_the_first_frame_is_read_whatever_the_name(shared, name):
    original = shared / "image-files" / "pillow" / name
    with Image.open(original) as first:
        assert difference(write("photo.JPG", original.read_bytes()), first.copy()) == 0


@pytest.mark.parametrize(
    "name", ["pillow/transparent.webp", "pillow/transparency.avif", "pillow-heif/RGBA_8__128x128.heif"]
)
def test_hidden_colours_never_show(shared, name):
    decoded = pixels(file := shared / "image-files" / name)
    with Image.open(file) as image:
        clear = np.asarray(image)[..., 3] <= 1
    assert clear.any()
    assert np.abs(decoded[clear] - 128).max() <= 1


def test_heic_photos(shared):
    folder = shared / "image-files" / "pillow-heif"
    assert pixels(folder / "arrow.heic").shape == (4032, 3024, 3)
    for name in ("RGB_8__128x128.heif", "RGB_10__128x128.heif"):
        opened = pillow_heif.open_heif(folder / name, convert_hdr_to_8bit=False)  # It owns the array's memory.
        deep = np.asarray(opened)
        assert np.abs(pixels(folder / name) - deep / np.iinfo(deep.dtype).max * 255).mean() < 2
    assert pixels(folder / "zPug_3.heic").std() > 10


def test_heic_without_its_extra_names_the_install_command(shared, model):
    program = "import sys; sys.modules['pillow_heif'] = None; from brickwork.cli import main; main()"
    photo = shared / "image-files" / "pillow-heif" / "arrow.heic"
    finished = subprocess.run(
        [sys.executable, "-c", program, "predict", "model", photo], capture_output=True, text=True
    )
    assert 'pip install ".[heic]"' in finished.stderr


def test_200_megapixel_photos_are_decoded_one_at_a_time(shared, model, monkeypatch):
    photo, flatten, locked = shared / "image-files" / "pillow-heif" / "200MP.heic", pixel_rules.flatten, []
    monkeypatch.setattr(
        pixel_rules, "flatten", lambda *a: locked.append(images._one_large_image.locked()) or flatten(*a)
    )
    assert len(model.predict(photo)) == 1
    assert locked == [True]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_from_the_header(model):
    with pytest.raises(BrickworkError, match="300,000,000 pixels"):
        model.predict(declaring(20_000, 20_000))


@pytest.mark.parametrize("kind", ["BMP", "GIF", "TIFF", "PPM"])
def test_other_formats_are_read_by_content(kind):
    assert difference(write("photo.jpg", encoded(digits(3)[0], kind)), digits(3)[0]) == 0


@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_a_clear_ground_does_not_vanish(model, ink):
    drawings = [np.dstack([np.full_like(digit, ink), digit]) for digit in (digits(2)[0], digits(4)[0])]
    assert [answer.label for answer in model.predict(list(map(encoded, drawings)))] == ["2", "4"]


def test_dark_ink_on_paper_gives_the_same_answer(model):
    light = np.concatenate([digits(digit, 40, 42) for digit in range(5)])
    assert np.abs(model.encode(255 - light) - model.encode(light)).max() < 1e-5
    scans = [encoded(Image.fromarray(230 - image // 4 * 3).resize((300, 300)), "JPEG") for image in light]
    assert [a.label for a in model.predict(scans)] == [a.label for a in model.predict(light)]


def test_cut_off_and_empty_files_are_named_and_counted(cli):
    whole = encoded(colours((90, 40, 200))[0], "JPEG")
    for name, content in {"whole.jpg": whole, "half.jpg": whole[:-200], "empty.jpg": b"", "blank.jpg": b""}.items():
        write(f"photos/a/{name}", content)
    assert cli("learn", "strict", "photos", "--encoder", "edges", "--strict").code == 1
    finished = cli("learn", "model", "photos", "--encoder", "edges")
    assert "1 example added" in finished.out
    assert all(part in finished.err for part in ("half.jpg", "empty.jpg", "blank.jpg", "Skipped 3 files"))


def test_a_crop_that_loses_most_of_a_photo_is_reported(tiny_encoder, caplog):
    panorama = np.tile(colours((9, 99, 9))[0], (1, 3, 1))
    Model("padded", encoder=tiny_encoder, fit="pad").learn(panorama, label="wide")
    assert "fit='stretch'" not in caplog.text
    Model("cropped", encoder=tiny_encoder, fit="crop").learn(panorama, label="wide")
    assert "fit='stretch'" in caplog.text


def test_malformed_exif_does_not_spoil_a_photo():
    assert difference(encoded(digits(3)[0], exif=b"Exif\0\0junk here"), digits(3)[0]) == 0


def test_sixteen_bit_colour_that_would_be_black_is_reported(model):
    with open("dark.png", "wb") as file:
        png.Writer(2, 1, greyscale=False, bitdepth=16).write(file, [[291, 400, 694] * 2])
    with pytest.raises(BrickworkError, match="too dark"):
        model.predict("dark.png")


def tiff_with(values, **tags):
    """A TIFF with further tags, each given as `t` and its number."""
    return encoded(Image.fromarray(values), "TIFF", tiffinfo={int(name[1:]): value for name, value in tags.items()})


def with_bands(count):
    """Pillow writes no such file, so this is one of 3 bands with its count changed."""
    three = struct.pack("<HHIH", 277, 3, 1, 3)
    return encoded(colours((9, 9, 9))[0], "TIFF").replace(three, three[:-2] + struct.pack("<H", count))


def deep_colour(values):
    rows = np.repeat(values, 3, axis=1).tolist()
    png.Writer(*values.shape[::-1], greyscale=False, bitdepth=16).write(file := io.BytesIO(), rows)
    return file.getvalue()


DIGIT = digits(3)[0]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (encoded(DIGIT, "TIFF", save_all=True, append_images=[Image.fromarray(DIGIT)]), "only the first is read"),
        (encoded(Image.fromarray(DIGIT).convert("RGBX"), "TIFF"), "4 bands"),
        (tiff_with(DIGIT.astype("f4") * 50 - 9999 * (DIGIT == 0).astype("f4"), t42113="-9999"), "no-data"),
    ],
    ids=["pages", "band", "no data"],
)
def test_pixels_that_may_be_misread_are_remarked(model, caplog, content, warning):
    model.predict([encoded(DIGIT, "TIFF"), deep_colour(DIGIT.astype(int) * 257), encoded(np.dstack([DIGIT, DIGIT]))])
    assert not warnings_in(caplog)
    model.predict(content)
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (encoded(np.dstack([DIGIT] * 3 + [np.full_like(DIGIT, 20)]), "TIFF"), "opaque"),
        (tiff_with(DIGIT, t50706=b"\1\4\0\0"), "RAW"),
        (deep_colour(DIGIT.astype(int) * 20), "too dark"),
        (
            encoded(DIGIT, "TIFF", save_all=True, append_images=[Image.fromarray(DIGIT)], description="channels=2"),
            "2 channels are pages",
        ),
    ],
    ids=["infrared", "raw", "dim", "channels"],
)
def test_pixels_that_would_be_wrong_are_refused(model, content, cause):
    with pytest.raises(UnreadableImage, match=cause):
        model.predict(content)


@pytest.mark.parametrize("gap", [-9999, -3.4028235e38])
def test_a_declared_gap_does_not_wash_out_the_picture(gap):
    values = DIGIT.astype("f4") / 255
    values[:3, :3] = gap
    assert difference(tiff_with(values, t42113=str(gap)), DIGIT) == 0


def declaring(width, height):
    file = bytearray(encoded(DIGIT))
    file[16:24] = struct.pack(">II", width, height)
    file[29:33] = struct.pack(">I", zlib.crc32(file[12:29]))
    return bytes(file)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (encoded(DIGIT).replace(b"\r\n", b"\n"), "damaged by a transfer as text"),
        (encoded(DIGIT).replace(b"\n", b"\r\n"), "damaged by a transfer as text"),
        (b"\n<!DOCTYPE html>", "web page"),
        (bytes(128) + b"DICM", "DICOM"),
        (with_bands(5), "TIFF of 5 bands"),
        (declaring(100_000_000, 1), "a side may have 1,000,000"),
    ],
    ids=["lfs", "to unix", "to windows", "page", "dicom", "bands", "long"],
)
def test_an_unreadable_image_has_its_true_cause_and_fails_alone(model, content, cause):
    failure, answer = model.predict_each([content, DIGIT])
    assert cause in failure.error
    assert answer.label == "3"


@pytest.mark.parametrize("step", ["load", "resize"])
def test_running_out_of_memory_is_one_images_failure(model, monkeypatch, step):
    monkeypatch.setattr(Image.Image, step, Mock(side_effect=MemoryError))
    failure, answer = model.predict_each([colours((9, 9, 9))[0], DIGIT])
    assert "memory" in failure.error
    assert answer.label == "3"
