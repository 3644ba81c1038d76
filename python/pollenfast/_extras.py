"""Optional dependencies: a missing one becomes a single line with the install command."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtra(ModuleNotFoundError):
    """A package that belongs to one of pollenfast's extras is not installed."""


@contextmanager
def requires(extra: str) -> Iterator[None]:
    """Wrap the imports of packages that ``pip install "pollenfast[extra]"`` provides."""
    try:
        yield
    except MissingExtra:
        raise
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package in ("", "pollenfast"):
            raise
        raise MissingExtra(
            f'{package} is not installed; run: pip install "pollenfast[{extra}]"', name=package
        ) from error
