import pytest

from pollenfast.io.images import find_images


def test_junk_is_no_image(tmp_path, touch):
    touch(".DS_Store", "Thumbs.db", "._a.jpg", "notes.txt", "__MACOSX/a.jpg", "@eaDir/a.jpg")
    touch("sub/.ipynb_checkpoints/a-checkpoint.png")
    (tmp_path / "empty.jpg").mkdir()
    images = touch("a.jpg")
    assert find_images([tmp_path]) == images


def test_odd_and_equal_names_are_found_in_order_and_kept_apart(tmp_path, touch):
    images = touch("A [1].JPG", "a/grain.png", "b/grain.png", "b/é × ü.Tiff", "phone.HEIC")
    assert find_images(tmp_path) == images


def test_a_named_file_is_listed_whatever_its_name(touch):
    files = touch("grain.dat", ".hidden.png")
    assert find_images(map(str, files)) == files


def test_a_hidden_folder_is_read_when_it_is_named(tmp_path, touch):
    images = touch(".cache/a.png")
    assert find_images([tmp_path / ".cache"]) == images


def test_a_file_reached_twice_is_listed_once(tmp_path, touch):
    images = touch("a/1.png", "b.png")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert find_images([tmp_path, tmp_path / "a/../b.png", tmp_path / "a"]) == images


def test_linked_folders_are_followed(tmp_path, touch):
    touch("store/1.png")
    (tmp_path / "set").mkdir()
    (tmp_path / "set/link").symlink_to(tmp_path / "store")
    assert find_images(tmp_path / "set") == [tmp_path / "set/link/1.png"]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        find_images([tmp_path / "nowhere"])
