import numpy as np
import pytest
import tifffile
from PIL import Image

from pollenfast.io.images import read_image, states_pixel_size
from pollenfast.io.squares import crop


def ome(x, y=None, unit=None):
    metadata = {"PhysicalSizeX": x, "PhysicalSizeY": y or x}
    if unit:
        metadata |= {"PhysicalSizeXUnit": unit, "PhysicalSizeYUnit": unit}
    return {"ome": True, "metadata": metadata}


def imagej(per_unit, unit):
    return {"imagej": True, "resolution": (per_unit, per_unit), "metadata": {"unit": unit}}


def described(text, **options):
    return {"description": text.encode(), "metadata": None, **options}


def aperio(mpp):
    return described(f"Aperio Image Library v11\n32x24|AppMag = 40|MPP = {mpp}")


NDPI = {
    "resolution": (40000, 40000),
    "resolutionunit": "CENTIMETER",
    "extratags": [(65420, "I", 1, 1), (271, "s", 0, "Hamamatsu")],
}


@pytest.fixture
def save(tmp_path, rgb):
    def save(options):
        tifffile.imwrite(tmp_path / "grain.tif", rgb, photometric="rgb", **options)
        return tmp_path / "grain.tif"

    return save


@pytest.mark.parametrize(
    "options",
    [
        ome(0.25),
        ome(0.25, unit="µm"),
        ome(250, unit="nm"),
        ome(2500, unit="Å"),
        ome(0.00025, unit="mm"),
        ome(0.25 * 1.005, 0.25 / 1.005),
        *(imagej(4, unit) for unit in ("um", "micron", "Microns", "micrometres", "\\u00B5m")),
        imagej(0.004, "nm"),
        imagej(40000, "cm"),
        described("ImageJ=1.54f\nunit=μm\n", resolution=(4, 4)),
        aperio("0.2500"),
        aperio("0,25"),
        NDPI,
    ],
)
def test_microscope_metadata_gives_the_width(save, options):
    path = save(options)
    assert crop(path, 16).width == pytest.approx(32 * 0.25)
    assert states_pixel_size(path)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"resolution": (300, 300), "resolutionunit": "INCH"},
        {"resolution": (40000, 40000), "resolutionunit": "CENTIMETER"},
        {"ome": True},
        ome(25400 / 72),
        ome(1, unit="pixel"),
        ome(0),
        imagej(9600, "inch"),
        imagej(118, "cm"),
        imagej(1, "pixel"),
        {"imagej": True, "resolution": (4, 4)},
    ],
)
def test_dpi_and_uncalibrated_files_give_none(save, options, caplog):
    path = save(options)
    assert crop(path, 16).width is None
    assert not states_pixel_size(path)
    assert not caplog.text


def test_the_dpi_of_a_png_is_not_used(tmp_path, rgb):
    Image.fromarray(rgb).save(tmp_path / "a.png", dpi=(100000, 100000))
    assert crop(tmp_path / "a.png", 16).width is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (ome(0.25, 0.5), "not square (0.25 × 0.5 µm)"),
        (imagej(4, "cubit"), "'cubit'"),
        (aperio("fine"), "'fine'"),
        (described("<OME><Image></OME>"), "cannot be read"),
        (described('<OME><BinaryOnly MetadataFile="gone.ome"/></OME>'), "gone.ome"),
    ],
)
def test_an_unusable_size_is_named_and_spoils_nothing_else(save, rgb, options, cause, caplog):
    path = save(options)
    np.testing.assert_allclose(read_image(path), rgb / 255, atol=1e-6)
    assert crop(path, 16, pixel_size=2).width == 64
    assert not caplog.text
    assert crop(path, 16).width is None
    assert "grain.tif" in caplog.text
    assert cause in caplog.text


def test_a_companion_file_gives_the_size_of_its_largest_image(save, tmp_path):
    (tmp_path / "set.companion.ome").write_text(
        '<OME><Image><Pixels SizeX="4" SizeY="3" PhysicalSizeX="2"/></Image>'
        '<Image><Pixels SizeX="32" SizeY="24" PhysicalSizeX="0.25"/></Image></OME>'
    )
    path = save(described('<OME><BinaryOnly MetadataFile="set.companion.ome"/></OME>'))
    assert crop(path, 16).width == 8


def test_a_given_size_wins_over_metadata(save):
    assert crop(save(ome(0.25)), 16, pixel_size=2).width == 64
