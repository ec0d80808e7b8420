"""An uploaded image as the task shows it."""

import io
import struct
from contextlib import suppress

from PIL import Image, ImageOps

from rlwm.errors import InputError

MAX_BYTES = 20_000_000
MAX_PIXELS = 50_000_000
SIDE_PX = 512
# No SVG: it can hold scripts.
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")


def prepare(name: str, content: bytes) -> bytes:
    """The image upright, centred on a white square, as WebP without the camera's metadata."""
    if len(content) > MAX_BYTES:
        raise InputError(f"{name} is larger than {MAX_BYTES // 10**6} MB; save a smaller copy.")
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (SIDE_PX, SIDE_PX))
            ImageOps.exif_transpose(image, in_place=True)
            upright = _shrunk(_eight_bit(image)).convert("RGBA")
        flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
        square = ImageOps.pad(flat.convert("RGB"), (SIDE_PX, SIDE_PX), color="white")
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(
            f"{name} has more than {MAX_PIXELS // 10**6} megapixels; save a smaller copy."
        ) from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(
            f"{name} is not a picture that can be read. Use PNG, JPEG, WebP, GIF, BMP or TIFF."
        ) from None
    prepared = io.BytesIO()
    square.save(prepared, "WEBP", quality=88)
    return prepared.getvalue()


def as_prepared(name: str, content: bytes) -> bytes:
    """A picture that `prepare` made elsewhere, unchanged: encoding it again would blur it."""
    with suppress(OSError, ValueError, SyntaxError, EOFError):
        # A WebP that begins so is one lossy frame, without metadata, and has its size here.
        size = struct.pack("<HH", SIDE_PX, SIDE_PX)
        is_whole = int.from_bytes(content[16:20], "little") + 21 >= len(content)
        if content[8:16] == b"WEBPVP8 " and content[26:30] == size and is_whole:
            with Image.open(io.BytesIO(content), formats=["WEBP"]) as image:
                image.load()
            return content
    raise InputError(f"{name} is not a picture as RLWM Lab stores them.")


def _shrunk(image: Image.Image) -> Image.Image:
    """Before anything else copies it, since a copy of the largest takes 200 MB."""
    mode = "RGBA" if image.has_transparency_data else "RGB"
    image = image if image.mode == mode else image.convert(mode)
    return image.reduce(max(image.size) // (4 * SIDE_PX) or 1)


def _eight_bit(image: Image.Image) -> Image.Image:
    # Pillow would clip 16-bit greys to white instead of scaling them.
    if image.mode.startswith("I;16"):
        return image.convert("I").point(lambda value: value / 257).convert("L")
    return image
