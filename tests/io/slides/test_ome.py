import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from pollenfast.io.slides.sample import open_field, open_sample

OME = '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">{}</OME>'
NAMES = ["c.ome.tif", "a.ome.tif", "b.ome.tif"]


@pytest.fixture(params=["companion", "first", "each"])
def several(request, tmp_path, stack):
    """One plane a file, with the metadata in a companion, in the first file or in each."""
    blocks = "".join(
        f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="{name}">urn:{z}</UUID></TiffData>'
        for z, name in enumerate(NAMES)
    )
    full = OME.format(
        '<Image><Pixels DimensionOrder="XYCZT" SizeX="90" SizeY="70" SizeZ="3" SizeC="3" SizeT="1" '
        f'PhysicalSizeX="0.5"><Channel SamplesPerPixel="3"/>{blocks}</Pixels></Image>'
    )
    holder = NAMES[0]
    if request.param == "companion":
        holder = "set.companion.ome"
        (tmp_path / holder).write_text(full)
    for name, plane in zip(NAMES, stack, strict=False):
        link = OME.format(f'<BinaryOnly MetadataFile="{holder}"/>')
        text = full if request.param == "each" or name == holder else link
        tifffile.imwrite(tmp_path / name, plane, description=text, metadata=None)
    return tmp_path


def test_a_set_of_files_is_one_field_from_wherever_it_is_opened(several, stack, only, whole):
    for field in [only(several), *map(only, several.iterdir()), open_field(several / NAMES[2])]:
        assert_array_equal(whole(field), stack[:3])
        assert field.pixel_size == 0.5
        assert [file.name for file in field.sources] == NAMES


def test_a_missing_file_of_a_set_is_named_once(several, refusal):
    (several / NAMES[2]).unlink()
    assert NAMES[2] in refusal(several)


def write(path, images):
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for pixels, metadata in images:
            tiff.write(pixels, metadata=metadata)


def at(x, y):
    plane = {"PositionX": [x], "PositionY": [y], "PositionXUnit": ["mm"], "PositionYUnit": ["mm"]}
    return {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "Plane": plane}


def test_positions_are_fields_with_offsets(tmp_path, stack, whole):
    write(tmp_path / "a.ome.tif", [(stack[0], at(1.04, 2.0)), (stack[1], at(1.0, 2.03))])
    fields = open_sample(tmp_path / "a.ome.tif").fields
    assert [field.name for field in fields] == ["a.ome.tif#1", "a.ome.tif#2"]
    assert [field.offset for field in fields] == [(80, 0), (0, 60)]
    assert_array_equal(np.concatenate([whole(field) for field in fields]), stack[:2])


def test_a_stage_that_never_moved_gives_no_offsets(tmp_path, stack):
    for name in "ab":
        write(tmp_path / f"{name}.ome.tif", [(stack[0], at(0, 0))])
    assert [field.offset for field in open_sample(tmp_path).fields] == [None, None]


def test_labels_and_coarser_levels_are_no_fields(tmp_path, stack, only, whole):
    images = [(stack[0], {}), (stack[0, ::2, ::2], {}), (stack[1], {"Name": "label image"})]
    write(tmp_path / "a.ome.tif", images)
    assert_array_equal(whole(only(tmp_path)), stack[:1])


def test_channels_take_their_stated_colours(tmp_path, stack, only, whole):
    metadata = {"axes": "CYX", "Channel": {"Color": [0x0000FFFF, -0x00FFFF01]}}
    write(tmp_path / "a.ome.tif", [(np.stack([stack[0, ..., 2], stack[0, ..., 0]]), metadata)])
    assert_array_equal(whole(only(tmp_path)), stack[:1] * [1, 0, 1])
