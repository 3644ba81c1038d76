"""Check the reading of real microscope files, and time regions of large generated slides.

python bench/detection/formats.py DATA     # has formats/ and fossil-stack/
python bench/detection/formats.py --slides
"""

import argparse
import math
import time
import tracemalloc
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import nd2
import numpy as np
import tifffile
from PIL import Image
from pylibCZIrw.czi import open_czi

from pollenfast.io.slides.cache import decoded
from pollenfast.io.slides.sample import open_sample

REGION = 2500


def czi_planes(path, z, channels):
    with open_czi(str(path)) as file:
        planes = [[file.read(plane={"Z": i, "C": c}) for c in range(channels)] for i in range(z)]
    return np.array([np.concatenate(plane, axis=-1) for plane in planes])


def mixed(channels, colours):
    colours = np.array(colours, float)
    return channels @ (colours / np.maximum(colours.sum(axis=0), 1))


def references(data):
    """Each real file's pixel size, and its planes from its own library, on a scale of 0 to 255."""
    files, fossil = data / "formats", data / "fossil-stack"
    cluster = np.moveaxis(nd2.imread(files / "cluster.nd2")[0], 1, -1) / 4095
    mosaic = czi_planes(files / "tiles_z.czi", 2, 2)
    channels = tifffile.imread(files / "multi-channel.ome.tif").clip(0)
    set_of_files = [tifffile.imread(file) for file in sorted(files.glob("multifile-Z*"))]
    return {
        "RGB-8bit.czi": (1.0833, czi_planes(files / "RGB-8bit.czi", 1, 1)[..., ::-1]),
        "cluster.nd2": (
            0.1678,
            255 * mixed(cluster, np.divide([[120, 233, 15], [254, 1, 0]], 255)),
        ),
        "cmu-1-small-region.svs": (0.499, tifffile.imread(files / "cmu-1-small-region.svs")[None]),
        "multi-channel.ome.tif": (None, np.moveaxis(channels, 0, -1)[None]),
        "multifile-Z1.ome.tiff": (None, np.array(set_of_files)[..., None]),
        "stuck.tif": (None, tifffile.imread(files / "stuck.tif")[..., None] / 1023 * 255),
        "tiles_z.czi": (0.8303, mixed(mosaic, [[0, 1, 0], [1, 1, 1]])),
        "27840x_38480y": (None, np.array([Image.open(p) for p in sorted(fossil.glob("*/*.png"))])),
    }


def check_real_files(data):
    expected = references(data)
    samples = [open_sample(data / name) for name in ("formats", "fossil-stack")]
    fields = [field for sample in samples for field in sample.fields]
    assert [field.name for field in fields] == list(expected)
    for field in fields:
        pixel_size, planes = expected[field.name]
        pixels = field.read(0, 0, field.width, field.height)
        assert pixels.shape[:3] == planes.shape[:3], field.name
        assert np.abs(pixels.astype(np.float32) - planes).max() <= 0.501, field.name
        assert math.isclose(field.pixel_size or 0, pixel_size or 0, rel_tol=1e-3), field.name
        size = f"{field.width} × {field.height}"
        print(f"{field.name:24} {size:12} planes: {field.n_planes:2}  µm: {pixel_size}  agrees")


def write_slide(path, side, layout):
    """Write a slide that repeats one noisy tile or strip, which is encoded once."""
    options = {"shape": (side, side, 3), "dtype": "u1", "bigtiff": True, "photometric": "rgb"}
    if layout == "uncompressed":  # A sparse file, so this times the reader and not the disk.
        return tifffile.imwrite(path, **options)
    shape = (256, 256) if layout == "JPEG tiles" else (16, side)
    noise = np.random.default_rng(0).integers(190, 206, (*shape, 3), np.uint8)
    count = math.ceil(side / shape[0]) * math.ceil(side / shape[1])
    options |= {"tile": shape} if layout == "JPEG tiles" else {"rowsperstrip": shape[0]}
    segments = repeat(imagecodecs.jpeg_encode(noise, level=75), count)
    return tifffile.imwrite(path, segments, compression="jpeg", **options)


def time_slides():
    for layout in ("JPEG tiles", "uncompressed", "JPEG strips"):
        for side in (10_000, 40_000):
            with TemporaryDirectory() as folder:
                write_slide(Path(folder, "slide.tif"), side, layout)
                start = time.perf_counter()
                (field,) = open_sample(folder).fields
                opened = time.perf_counter()
                for x in range(0, side, REGION):
                    field.read(x, 3000, REGION, REGION)
                each = (time.perf_counter() - opened) / (side // REGION)
                decoded.clear()
                tracemalloc.start()
                field.read(3000, 6000, REGION, REGION)
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
            print(
                f"{layout:12} {side} px: open {1e3 * (opened - start):.0f} ms, "
                f"{1e3 * each:.0f} ms a region, peak {peak / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--slides", action="store_true")
    arguments = parser.parse_args()
    if arguments.data:
        check_real_files(arguments.data)
    if arguments.slides or not arguments.data:
        time_slides()
