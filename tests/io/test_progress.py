import io
import sys

import pytest

from pollenfast.io.progress import progress


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("enabled", [False, True])
def test_a_bar_is_drawn_only_when_enabled_on_a_terminal(monkeypatch, terminal, enabled):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    assert list(progress(range(3), description="Reading", enabled=enabled)) == [0, 1, 2]
    assert ("Reading" in stream.getvalue()) == (terminal and enabled)
