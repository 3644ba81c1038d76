"""The labelled sets, and the usual recipe's features of them, which are slow and so are cached."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import gettempdir

import numpy as np
from joblib import Memory
from PIL import Image

from pollenfast.io.labels import read_labelled

NAMES = ("polen23e", "anuka")
# Settings are chosen on these folds alone.
TUNING_FOLDS = (0, 1, 2)

cached = Memory(Path(gettempdir()) / "pollenfast-accuracy", verbose=0).cache


@dataclass
class GrainSet:
    files: list
    images: list
    labels: np.ndarray
    groups: np.ndarray
    folds: np.ndarray


def read_set(data_dir, name):
    rows = read_labelled(data_dir / name / "labels.csv")
    images = [np.asarray(Image.open(file).convert("RGB")) for file in rows.files]
    return GrainSet(
        rows.files, images, np.array(rows.labels), np.array(rows.groups), np.array(rows.folds, int)
    )
