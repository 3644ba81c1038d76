import pytest

from pollenfast.workflows.outputs import prepare_output


def test_missing_folders_are_made_and_left_empty(tmp_path):
    prepare_output(tmp_path / "a" / "b" / "out.csv", [None])
    assert list((tmp_path / "a" / "b").iterdir()) == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("input.csv", "also an input"),
        ("folder/../input.csv", "also an input"),
        ("link.csv", "also an input"),
        ("folder", "is a folder"),
        ("input.csv/out.csv", "input.csv is not a folder"),
    ],
)
def test_an_output_that_would_fail_or_replace_an_input_is_refused(tmp_path, name, cause):
    source = tmp_path / "input.csv"
    source.write_text("kept")
    (tmp_path / "link.csv").symlink_to(source)
    (tmp_path / "folder").mkdir()
    with pytest.raises(ValueError, match=cause):
        prepare_output(tmp_path / name, [tmp_path / "absent", source])
    assert source.read_text() == "kept"
