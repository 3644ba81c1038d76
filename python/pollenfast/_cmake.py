"""Where C++ projects find the installed core."""

from pathlib import Path

from . import _core


def cmake_dir() -> str:
    """The folder to put in CMAKE_PREFIX_PATH for `find_package(pollenfast)`.

    The package's target is `pollenfast::core`: the headers and a static library.
    """
    # In an editable install, built files lie beside the extension, not beside this file.
    return str(Path(_core.__file__).parent / "lib" / "cmake" / "pollenfast")
