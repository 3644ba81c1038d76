import errno
import os
import stat
import subprocess
import sys

import pytest

from pollenfast.io.atomic import atomic_write


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "result"
    path.write_bytes(b"earlier")
    return path


def write(path, then=lambda: None):
    with atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        then()


def test_an_interrupted_write_leaves_only_the_earlier_file(earlier):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(earlier, then=interrupt)
    assert earlier.read_bytes() == b"earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_process_that_dies_leaves_the_earlier_file(earlier):
    script = """
import os, sys
from pollenfast.io.atomic import atomic_write
with atomic_write(sys.argv[1]) as file:
    file.write(b"new")
    file.flush()
    os._exit(7)
"""
    assert subprocess.run([sys.executable, "-c", script, earlier]).returncode == 7
    assert earlier.read_bytes() == b"earlier"


def test_a_full_disk_is_reported_under_the_users_path(earlier, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*result"):
        write(earlier)
    assert earlier.read_bytes() == b"earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_new_file_gets_its_folders_and_ordinary_permissions(tmp_path, earlier):
    path = tmp_path / "a/b" / ("n" * 255)
    write(path)
    assert path.read_bytes() == b"new"
    assert path.stat().st_mode == earlier.stat().st_mode


def test_a_replaced_file_keeps_its_permissions(earlier):
    earlier.chmod(0o640)
    write(earlier)
    assert stat.S_IMODE(earlier.stat().st_mode) == 0o640


def test_a_link_is_written_through(tmp_path, earlier):
    link = tmp_path / "link"
    link.symlink_to(earlier)
    write(link)
    assert link.is_symlink()
    assert earlier.read_bytes() == b"new"


def test_a_pipe_is_written_to_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe)
        assert reader.read() == b"new"


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(IsADirectoryError, match=tmp_path.name):
        write(tmp_path)
