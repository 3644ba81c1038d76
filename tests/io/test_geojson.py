import json

from pollenfast.io.geojson import Box, write_geojson_folder


def write(folder, *names):
    write_geojson_folder(folder, [(name, [Box(0, 0, 1, 1, 0, name, {})]) for name in names])
    return sorted(path.name.removesuffix(".geojson") for path in folder.iterdir())


def test_names_become_safe_and_unique_whatever_the_file_system(tmp_path):
    names = ["a/b", "A:B", "../x", "con.tif", "", "花" * 200, "caf\udce9"]
    assert write(tmp_path, *names) == ["A_B-2", "_", "_con.tif", "_x", "a_b", "caf_", "花" * 66]
    features = [json.loads(path.read_bytes())["features"][0] for path in tmp_path.iterdir()]
    assert {feature["properties"]["classification"]["name"] for feature in features} == {*names}


def test_a_rerun_removes_its_stale_files_and_spares_a_persons_own(tmp_path):
    write(tmp_path, "a", "b", "c")
    (tmp_path / "c.geojson").write_text("exported from QuPath")
    assert write(tmp_path, "b", "c") == write(tmp_path, "b", "c") == ["b", "c", "c-2"]
    assert (tmp_path / "c.geojson").read_text() == "exported from QuPath"
