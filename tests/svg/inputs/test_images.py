import struct
import zlib

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageCms

from evstore.errors import BadInput
from evstore.problems.svg.images import from_png, read_image, to_png

COLOURS = np.array(
    [[200, 16, 46], [29, 60, 120], [253, 246, 227], [0, 0, 0], [90, 160, 70], [255] * 3], np.uint8
)
RGB = COLOURS.reshape(2, 3, 3).repeat(16, 0).repeat(16, 1)
GREY = RGB[..., 1].copy()


def opaque(colours):
    colours = np.dstack([colours] * 3) if colours.ndim == 2 else colours
    return np.dstack([colours, np.full(colours.shape[:2], 255, np.uint8)])


def saved(tmp_path, image, name="picture.png", **options):
    image.save(tmp_path / name, **options)
    return read_image(tmp_path / name)


def distance(got, want):
    return np.abs(got.astype(int) - want).max()


def png(width, height, depth, colour_type, rows=b"", *chunks):
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    parts = [b"IHDR" + header, *chunks, b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = (struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part)) for part in parts)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def profile(space, tags):
    table, data = b"", b""
    for name, value in tags.items():
        table += name + struct.pack(">II", 132 + 12 * len(tags) + len(data), len(value))
        data += value
    body = struct.pack(">I", len(tags)) + table + data
    header = struct.pack(">I4xI4s4s4s12x4s28x", 128 + len(body), 0x02100000, b"mntr", space, b"XYZ ", b"acsp")
    return (header + xyz(0.9642, 1, 0.8249)[8:]).ljust(128, b"\0") + body


def xyz(*values):
    return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(value * 65536) for value in values))


LINEAR = b"curv" + bytes(8)
LINEAR_GREY = profile(b"GRAY", {b"kTRC": LINEAR})
LINEAR_RGB = profile(
    b"RGB ",
    {b"rXYZ": xyz(0.4361, 0.2225, 0.0139), b"gXYZ": xyz(0.3851, 0.7169, 0.0971)}
    | {b"bXYZ": xyz(0.1431, 0.0606, 0.7141), b"rTRC": LINEAR, b"gTRC": LINEAR, b"bTRC": LINEAR},
)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *[("a.png", mode) for mode in ("RGB", "RGBA", "P")],
        *[("a.tiff", mode) for mode in ("RGB", "RGBA", "P", "CMYK")],
        *[("a.bmp", mode) for mode in ("RGB", "P")],
        ("a.gif", "P"),
        ("a.webp", "RGB"),
    ],
)
def test_lossless_forms_give_the_same_pixels(tmp_path, name, mode):
    image = Image.fromarray(RGB).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert np.array_equal(saved(tmp_path, image, name, lossless=True), opaque(RGB))


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "RGB"), ("a.jpg", "CMYK"), ("a.tiff", "LAB")])
def test_lossy_forms_give_nearly_the_same_pixels(tmp_path, name, mode):
    options = {"quality": 100, "subsampling": 0} if name == "a.jpg" else {}
    assert distance(saved(tmp_path, Image.fromarray(RGB).convert(mode), name, **options), opaque(RGB)) <= 4


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.png", GREY),
        ("a.png", GREY.astype(np.uint16) * 257),
        ("a.tiff", GREY.astype(np.uint16) * 257),
        ("a.tiff", (GREY.astype(np.uint16) * 257).astype(">u2")),
        ("a.pgm", GREY.astype(np.uint16) * 257),
        ("a.tiff", GREY.astype(np.int32) * 257),
        ("a.tiff", GREY.astype(np.float32) / 255),
    ],
)
def test_grey_of_any_depth_is_scaled_not_clipped(tmp_path, name, values):
    assert np.array_equal(saved(tmp_path, Image.fromarray(values), name), opaque(GREY))


def test_sixteen_bit_colour(tmp_path):
    deep = (RGB.astype(np.uint16) * 257).astype(">u2")
    (tmp_path / "a.png").write_bytes(png(48, 32, 16, 2, b"".join(b"\0" + row.tobytes() for row in deep)))
    tifffile.imwrite(tmp_path / "a.tiff", deep)
    assert np.array_equal(read_image(tmp_path / "a.png"), opaque(RGB))
    assert np.array_equal(read_image(tmp_path / "a.tiff"), opaque(RGB))


def test_every_way_to_say_transparent_gives_the_same_pixels(tmp_path):
    want = opaque(GREY)
    want[GREY == 60] = 0
    alpha = want[..., 3]
    forms = [
        saved(tmp_path, Image.fromarray(np.dstack([GREY, GREY, GREY, alpha]))),
        saved(tmp_path, Image.fromarray(np.dstack([GREY, alpha]))),
        saved(tmp_path, Image.fromarray(GREY), transparency=60),
        saved(tmp_path, Image.fromarray(GREY).convert("RGB"), transparency=(60, 60, 60)),
        saved(tmp_path, Image.fromarray(GREY).convert("P"), "a.gif", transparency=60),
        saved(tmp_path, Image.fromarray(GREY.astype(np.uint16) * 257), transparency=60 * 257),
    ]
    assert [distance(form, want) for form in forms] == [0] * len(forms)


@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.webp", "a.jpg"])
@pytest.mark.parametrize(
    ("orientation", "stored"), [(2, np.fliplr), (3, lambda a: a[::-1, ::-1]), (6, np.rot90)]
)
def test_a_picture_turned_by_exif_comes_upright(tmp_path, name, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    got = saved(tmp_path, Image.fromarray(stored(GREY)), name, exif=exif, lossless=True)
    assert distance(got, opaque(GREY)) <= (2 if name == "a.jpg" else 0)


def test_a_tag_of_the_wrong_type_does_not_stop_the_turn(tmp_path):
    orientation, resolution = (0x0112, 3, 1, b"\0\6\0\0"), (0x011A, 2, 3, b"72\0\0")
    tags = b"".join(struct.pack(">HHI4s", *tag) for tag in (orientation, resolution))
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\2" + tags + bytes(4)
    assert np.array_equal(saved(tmp_path, Image.fromarray(np.rot90(GREY)), exif=exif), opaque(GREY))


@pytest.mark.parametrize("name", ["a.avif", "a.tiff", "a.webp"])
def test_a_changed_byte_gives_a_picture_or_a_refusal(tmp_path, name):
    Image.fromarray(RGB[::8, ::8]).save(tmp_path / name)
    data, refused = (tmp_path / name).read_bytes(), 0
    for at in range(len(data)):
        try:
            assert from_png(data[:at] + b"\2" + data[at + 1 :]).shape[2] == 4
        except BadInput:
            refused += 1
    assert refused


def test_a_colour_profile_is_applied_and_alpha_kept(tmp_path):
    half_light = saved(tmp_path, Image.new("RGBA", (2, 2), (128, 128, 0, 77)), icc_profile=LINEAR_RGB)
    assert distance(half_light, [188, 188, 0, 77]) <= 2
    assert (
        distance(saved(tmp_path, Image.new("L", (2, 2), 128), icc_profile=LINEAR_GREY), [188] * 3 + [255])
        <= 1
    )


@pytest.mark.parametrize(
    "icc", [ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), LINEAR_GREY]
)
def test_an_srgb_profile_or_one_for_another_space_changes_nothing(tmp_path, icc):
    assert np.array_equal(saved(tmp_path, Image.fromarray(RGB), icc_profile=icc), opaque(RGB))


def test_an_animation_gives_its_first_frame(tmp_path):
    later = [Image.fromarray(RGB[::-1])]
    got = saved(tmp_path, Image.fromarray(RGB), "a.gif", save_all=True, append_images=later)
    assert np.array_equal(got, opaque(RGB))


@pytest.mark.parametrize("name", ["no extension", "wrong.JPG", "-été [1] 图.png"])
def test_the_name_does_not_matter(tmp_path, name):
    assert np.array_equal(saved(tmp_path, Image.fromarray(RGB[:1]), name, format="PNG"), opaque(RGB[:1]))


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"", "not an image"),
        (b"<svg/>", "--from"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (to_png(opaque(RGB))[:70], "cut off"),
        (png(9000, 9000, 8, 2), "64 megapixels"),
        (png(30000, 30000, 8, 2), "64 megapixels"),
        (png(40000, 1, 8, 2), "32,767 px"),
        (png(1, 1, 8, 0, b"\0\0", b"iCCPx\0\0" + zlib.compress(b"junk")), "colour profile"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, data, says):
    (tmp_path / "bad.png").write_bytes(data)
    with pytest.raises(BadInput, match=f"bad.png.*{says}"):
        read_image(tmp_path / "bad.png")


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(BadInput, match="No such file"):
        read_image(tmp_path / "gone.png")
    with pytest.raises(BadInput, match="Is a directory"):
        read_image(tmp_path)


@given(arrays(np.uint8, st.tuples(st.integers(1, 6), st.integers(1, 6), st.just(4))))
def test_the_stored_form_is_lossless(pixels):
    pixels[pixels[..., 3] == 0] = 0
    assert np.array_equal(from_png(to_png(pixels)), pixels)
