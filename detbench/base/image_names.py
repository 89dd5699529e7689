"""The forms in which image names are compared."""

import unicodedata

IMAGE_SUFFIXES = (
    ".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".avif", ".heic", ".jfif", ".jp2", ".mpo",
    ".dng", ".heif", ".pfm", ".pgm", ".ppm",
)  # fmt: skip


def path_key(name: str) -> str:
    """A name with its folders, less one image extension: `val\\a.1.jpg` is `val/a.1`."""
    name = unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")  # macOS decomposes accents.
    return name.rpartition(".")[0] if name.lower().endswith(IMAGE_SUFFIXES) else name


def image_stem(name: str) -> str:
    """A name less its folders and one image extension: `val/a.1.jpg` is `a.1`."""
    return path_key(name).rpartition("/")[2]
