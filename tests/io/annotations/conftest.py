import json

import pytest
from PIL import Image


@pytest.fixture
def put(tmp_path):
    """Writes text, JSON, or with no content a 200 x 100 image, and returns its path."""

    def put(name, content=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (200, 100), "white").save(path)
        else:
            text = content if isinstance(content, str) else json.dumps(content)
            path.write_bytes(text.encode())
        return path

    return put
