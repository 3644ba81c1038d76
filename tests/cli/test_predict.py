import errno
import os
import shutil

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image
from safetensors.numpy import save_file

import pollenfast as pf
from pollenfast.io import model_file


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    return tmp_path / "images"


@pytest.fixture
def table(tmp_path):
    return tmp_path / "labels.csv"


@pytest.fixture
def predict(run, read_rows, model, folder, table):
    """Labels `folder`, and returns the rows by file name."""

    def predict():
        done = run("predict", model, folder, "-o", table)
        assert (done.status, done.err) == (0, "")
        return {row["file"].removeprefix(f"{folder}/"): row for row in read_rows(table)}

    return predict


def test_fresh_grains_get_their_class_as_text(predict, fresh, folder, model):
    for number, image in enumerate(fresh.values()):
        Image.fromarray(image).save(folder / f"{number}.png")
    rows = list(predict().values())
    assert list(rows[0]) == ["file", "label", "best_label", "confidence"]
    assert [row["best_label"] for row in rows] == ["01", "NA", "'=SUM(A1)", "<b>"]
    expected = pf.load(model).predict_proba(list(fresh.values())).max(axis=1)
    assert [float(row["confidence"]) for row in rows] == pytest.approx(expected, abs=1e-3)


def test_every_depth_and_layout_gets_the_answer_of_the_plain_image(predict, fresh, folder):
    pixels = fresh["NA"]
    image, grey = Image.fromarray(pixels), Image.fromarray(pixels).convert("L")
    image.save(folder / "colour.png")
    deep = {
        "16": pixels.astype(np.uint16) * 257,
        "12-in-16": np.rint(pixels / 255 * 4095).astype(np.uint16),
        "float": (pixels / 255).astype(np.float32),
        "float-255": pixels.astype(np.float32),
    }
    for name, copy in deep.items():
        tifffile.imwrite(folder / f"colour {name}.tif", copy, photometric="rgb")
    image.convert("RGBA").save(folder / "colour rgba.png")
    image.convert("CMYK").save(folder / "colour cmyk.tif")
    image.save(folder / "colour tiff.jpg", format="TIFF")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.rotate(90).save(folder / "colour exif.png", exif=exif)
    grey.convert("RGB").save(folder / "grey.png")
    grey.save(folder / "grey plain.png")
    grey.convert("P").save(folder / "grey palette.png")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(folder / "grey 16.png")
    for planes in (3, 4):
        stack = np.stack([np.asarray(grey)] * planes)
        tifffile.imwrite(folder / f"grey stack-{planes}.tif", stack, photometric="minisblack")

    rows = predict()
    assert len(rows) == 15
    assert rows["colour.png"]["label"] == "NA"
    for name, row in rows.items():
        plain = rows["colour.png" if name.startswith("colour") else "grey.png"]
        assert (row["label"], row["best_label"]) == (plain["label"], plain["best_label"]), name
        assert float(row["confidence"]) == pytest.approx(float(plain["confidence"]), abs=0.01), name


def test_odd_and_repeated_names_are_kept_apart_and_clutter_is_ignored(predict, fresh, folder):
    classes = {"a/grain.JPG": "01", "b/grain.JPG": "NA", "b/Salix × rubens, é 1.png": "<b>"}
    for name, label in classes.items():
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(fresh[label]).save(folder / name, quality=95)
    for name in (".DS_Store", "Thumbs.db", "a/._grain.JPG"):
        (folder / name).write_bytes(b"\0\5\26\7")
    assert {name: row["best_label"] for name, row in predict().items()} == classes


def test_damaged_images_are_named_and_the_rest_is_done(run, read_rows, model, fresh, folder, table):
    Image.fromarray(fresh["01"]).save(folder / "good.jpg")
    whole = (folder / "good.jpg").read_bytes()
    (folder / "cut.jpg").write_bytes(whole[: len(whole) // 2])
    (folder / "empty.png").touch()
    done = run("predict", model, folder, "-o", table)
    cut, empty = done.err.splitlines()
    assert done.status == 3
    assert "cut.jpg" in cut
    assert "empty.png" in empty
    assert [row["file"] for row in read_rows(table)] == [str(folder / "good.jpg")]


def test_the_earlier_table_is_kept_if_no_image_is_readable(run, model, folder, table):
    (folder / "empty.png").touch()
    table.write_text("earlier")
    done = run("predict", model, folder, "-o", table)
    assert (done.status, table.read_text()) == (1, "earlier")
    assert "no image could be read" in done.err


def press_ctrl_c(*_):
    raise KeyboardInterrupt


def fill_disk(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    ("fault", "status", "cause"), [(press_ctrl_c, 130, "interrupted"), (fill_disk, 1, "No space")]
)
def test_a_stopped_run_leaves_only_the_earlier_table(
    run, model, labelled, table, monkeypatch, fault, status, cause
):
    table.write_text("earlier")
    monkeypatch.setattr(os, "fsync", fault)
    done = run("predict", model, labelled / "01" / "0.png", "-o", table)
    (line,) = done.err.splitlines()
    assert cause in line
    assert done.status == status
    left = {path.name for path in table.parent.rglob("*") if path.is_file()}
    assert left - {"lock"} == {table.name}
    assert table.read_text() == "earlier"


@pytest.mark.parametrize("target", ["model.pollen", "0.png"])
def test_an_input_is_never_overwritten(run, model, labelled, folder, target):
    inputs = [shutil.copy(source, folder) for source in (model, labelled / "01" / "0.png")]
    before = (folder / target).read_bytes()
    done = run("predict", *inputs, "-o", folder / target)
    assert done.status == 1
    assert "also an input" in done.err
    assert (folder / target).read_bytes() == before


def test_a_cut_off_model_is_refused(run, model, labelled, tmp_path, table):
    (tmp_path / "half.pollen").write_bytes(model.read_bytes()[:-100])
    done = run("predict", tmp_path / "half.pollen", labelled, "-o", table)
    (line,) = done.err.splitlines()
    assert done.status == 1
    assert "half.pollen" in line
    assert "cut off" in line
    assert not table.exists()


@pytest.mark.parametrize(("name", "cause"), [("images", "no images"), ("absent", "No such file")])
def test_an_input_without_images_is_named(run, model, folder, table, name, cause):
    done = run("predict", model, folder.with_name(name), "-o", table)
    (line,) = done.err.splitlines()
    assert done.status == 1
    assert cause in line
    assert str(folder.with_name(name)) in line


def test_a_model_from_a_newer_release_is_refused(run, model, labelled, table, monkeypatch):
    monkeypatch.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION - 1)
    done = run("predict", model, labelled, "-o", table)
    (line,) = done.err.splitlines()
    assert done.status == 1
    assert "newer release" in line


def test_other_backbone_weights_are_refused(run, model, labelled, tmp_path, table):
    weights = tmp_path / "other.safetensors"
    save_file({"weight": np.zeros(1)}, weights)
    done = run("predict", model, labelled, "-o", table, "--weights", weights)
    (line,) = done.err.splitlines()
    assert done.status == 1
    assert "trained with other" in line
    assert not table.exists()
