"""A mask's pixels as LabelMe keeps them: a PNG file in base64."""

from base64 import b64decode, b64encode
from io import BytesIO

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detbench.plugin import InputError


def decode(value: msgspec.Raw | None) -> NDArray[np.bool_]:
    try:
        with Image.open(BytesIO(b64decode(msgspec.json.decode(value or b"", type=str))), formats=["PNG"]) as image:
            pixels = np.asarray(image)
    except (OSError, ValueError, SyntaxError, msgspec.MsgspecError, Image.DecompressionBombError):
        pixels = np.empty(0)
    if pixels.ndim != 2:
        raise InputError("`mask` is not a PNG image with one channel, in base64.", remedy="Draw the mask again.")
    return pixels.astype(np.bool_)


def encode(bitmap: NDArray[np.uint8]) -> str:
    file = BytesIO()
    Image.fromarray(bitmap).save(file, format="PNG")
    return b64encode(file.getvalue()).decode()
