"""Pages that stand alone: styles and pictures are inlined, and every value is escaped."""

import base64
import math

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from ..io.jpeg import to_jpeg

# At this size a JPEG of a grain takes about 3 kB.
_THUMBNAIL = 128


def render_page(template: str, **values: object) -> str:
    """Fill one of the files in templates/."""
    environment = Environment(
        loader=PackageLoader("pollenfast.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        jpeg=_jpeg,
        jpeg_uri=_jpeg_uri,
        log=math.log,
        percent=_percent,
        thumbnail=_thumbnail,
        thousands="{:,}".format,
    )
    return environment.get_template(template).render(values)


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _thumbnail(pixels: NDArray[np.uint8]) -> str:
    return _jpeg_uri(to_jpeg(pixels, _THUMBNAIL))


def _jpeg(pixels: NDArray[np.uint8]) -> str:
    return _jpeg_uri(to_jpeg(pixels))


def _jpeg_uri(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
