"""Importing peers, so that a missing one is named in the results."""

from importlib import import_module

MISSING = set()


def peer(module):
    """The module, or None if it is not installed."""
    try:
        return import_module(module)
    except ImportError:
        MISSING.add(module.partition(".")[0])
        return None
