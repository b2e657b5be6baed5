"""Read a picture as 8-bit sRGB with straight alpha, the same however it was saved."""

import io
import struct
import warnings
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from evstore.errors import BadInput

Pixels = NDArray[np.uint8]
"""Height x width x 4. A fully transparent pixel is (0, 0, 0, 0)."""

MAX_PIXELS = 64_000_000
MAX_SIDE = 32_767  # cairo draws no larger
# Named, because some of Pillow's other readers start programs.
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "PPM")

_DAMAGE = (OSError, SyntaxError, ValueError, TypeError, RuntimeError, EOFError, struct.error)


def read_image(path: Path | str) -> Pixels:
    """The picture in a file, upright and in sRGB. Of an animation, its first frame."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path of the image.") from error
    with file:
        return _decode(file, str(path))


def listed(path: Path) -> list[Path]:
    """A folder's images in order of name, or else the path itself."""
    if not path.is_dir():
        return [path]
    suffixes = {suffix for suffix, name in Image.registered_extensions().items() if name in FORMATS}
    try:
        files = [file for file in path.iterdir() if file.suffix.lower() in suffixes and file.name[0] != "."]
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if not files:
        raise BadInput(f"{path} holds no image ({', '.join(FORMATS)}). Give a folder that does.")
    return sorted(files, key=lambda file: (file.name.casefold(), file.name))


def to_png(pixels: Pixels) -> bytes:
    """Lossless bytes, of RGBA or RGB. `from_png` turns those of RGBA back into the same array."""
    image, out = Image.fromarray(pixels), io.BytesIO()
    if image.mode == "RGBA" and is_opaque(pixels):
        image = image.convert("RGB")
    image.save(out, "PNG", compress_level=6 if pixels.size < 8_000_000 else 1)
    return out.getvalue()


def from_png(data: bytes) -> Pixels:
    return _decode(io.BytesIO(data), "The stored target")


def is_opaque(pixels: Pixels) -> bool:
    return bool(pixels[..., 3].min() == 255)


def flatten(pixels: Pixels, grey: int = 255) -> Pixels:
    """The picture on a plain background, as height x width x 3."""
    image = Image.fromarray(pixels)
    canvas = Image.new("RGB", image.size, (grey, grey, grey))
    canvas.paste(image, mask=image)
    return np.asarray(canvas)


def shrink(pixels: Pixels, longest_side: int) -> Pixels:
    """The picture averaged down until it fits, or itself if it does already."""
    height, width = pixels.shape[:2]
    scale = longest_side / max(height, width)
    if scale >= 1:
        return pixels
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.array(Image.fromarray(pixels).resize(size, Image.Resampling.BOX))


def _decode(file: IO[bytes], name: str) -> Pixels:
    too_large = (
        f"{name} is larger than the limit of {MAX_PIXELS // 10**6} megapixels and {MAX_SIDE:,} px a side."
        " Scale it down: the drawing can be shown at any size."
    )
    try:
        with warnings.catch_warnings():
            # Pillow warns of sizes that are refused here, and of odd metadata that changes no pixel.
            warnings.simplefilter("ignore")
            image: Image.Image = Image.open(file, formats=FORMATS)
            if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
                raise BadInput(too_large)
            image.load()
            _turn_upright(image)
            return _as_pixels(_in_srgb(image))
    except Image.DecompressionBombError as error:
        raise BadInput(too_large) from error
    except UnidentifiedImageError as error:
        raise BadInput(
            f"{name} is not an image in a format that evstore reads ({', '.join(FORMATS)})."
            " Save it as PNG. An SVG drawing to improve goes after evstore run IMAGE --from."
        ) from error
    except ImageCms.PyCMSError as error:
        raise BadInput(f"{name} has a colour profile that is damaged. Save it again as sRGB.") from error
    except _DAMAGE as error:
        raise BadInput(f"{name} is damaged or cut off ({error}). Save or copy it again.") from error


def _turn_upright(image: Image.Image) -> None:
    # Pillow writes the other tags out again, and raises on one that a camera gave the wrong type.
    exif = image.getexif()
    for key in set(exif) - {ExifTags.Base.Orientation}:
        del exif[key]
    ImageOps.exif_transpose(image, in_place=True)


def _as_pixels(image: Image.Image) -> Pixels:
    """A strip at a time: all at once takes three more copies of a large picture."""
    pixels = np.empty((image.height, image.width, 4), np.uint8)
    for top in range(0, image.height, 256):
        strip = pixels[top : top + 256]
        strip[:] = np.asarray(image.crop((0, top, image.width, top + len(strip))).convert("RGBA"))
        strip[strip[..., 3] == 0] = 0  # editors leave any colour beneath a transparent pixel
    return pixels


def _in_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _eight_bit(image)
    if image.mode == "LAB":
        return image.convert("RGB")
    if not profile:
        return image
    source = ImageCms.getOpenProfile(io.BytesIO(profile))
    mode = {"GRAY": "L", "CMYK": "CMYK", "RGB": "RGB"}.get(source.profile.xcolor_space.strip())
    # Converters often keep the profile of a colour space that the pixels have left. Viewers ignore it.
    if mode is None or (mode == "CMYK") != (image.mode == "CMYK"):
        return image
    if mode == "L" and image.mode not in ("1", "L", "LA"):
        return image
    transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    if mode != "CMYK" and _changes_nothing(transform, mode):
        return image
    plain = image.convert("RGBA")
    converted = transform.apply(image if mode == "CMYK" else plain.convert(mode))
    converted.putalpha(plain.getchannel("A"))
    return converted


def _changes_nothing(transform: ImageCms.ImageCmsTransform, mode: str) -> bool:
    """Whether the profile is one of the many spellings of sRGB, whose rounding would shift exact colours."""
    steps = np.arange(0, 256, 15, dtype=np.uint8)
    probe = Image.fromarray(np.stack(np.meshgrid(steps, steps, steps), -1).reshape(1, -1, 3)).convert(mode)
    moved = np.asarray(transform.apply(probe), dtype=int) - np.asarray(probe.convert("RGB"))
    return bool(np.abs(moved).max() <= 2)


def _eight_bit(image: Image.Image) -> Image.Image:
    """Deep grey as 8-bit grey. Pillow's own conversion clips where it should scale."""
    deep = np.asarray(image)
    if image.mode.startswith("I;16"):
        white = 65535
    else:
        # Floats and 32-bit integers do not say what white is.
        deep = np.nan_to_num(deep, posinf=0)
        scales = (1, 255, 65535) if image.mode == "F" else (255, 65535)
        white = next((scale for scale in scales if deep.max() <= scale * 1.001), 2**31 - 1)
    grey = Image.fromarray(np.rint(np.clip(deep * np.float32(255 / white), 0, 255)).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(deep != image.info["transparency"]))
    return grey
