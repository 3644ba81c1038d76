"""A trained pipeline as arrays and JSON, and back."""

import re
from dataclasses import MISSING, asdict, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..features.backbones import find_backbone
from ..features.size import DIMENSIONS
from ..graphs.alignment import THUMBNAIL_SIDE
from ..io.model_file import StoredModel
from ..selection.exemplars import ExemplarWeights
from .calibration import LEAST_THRESHOLD
from .codebook import Codebook, Standardiser
from .framing import Framing, as_framing
from .memory import Examples, Memory
from .novelty import Novelty
from .pipeline import Trained, new_svm
from .recipe import Recipe
from .svm import LinearSVM
from .whitening import Whitening

_KIND = "PollenClassifier"
_ABSENT_FROM_FORMAT_1 = {
    "threshold": LEAST_THRESHOLD,
    "uses_size": False,
    "framing": list(Framing()),
}


def store(trained: Trained, seed: int) -> StoredModel:
    """Return the content of a model file."""
    codebook, svm = trained.codebook, trained.svm
    settings = {
        "kind": _KIND,
        "recipe": {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in asdict(trained.recipe).items()
        },
        "weights_sha256": trained.weights_sha256,
        "random_state": seed,
        "classes": svm.classes_.tolist(),
        "threshold": svm.threshold_,
        "uses_size": trained.uses_size,
        "framing": list(trained.framing),
    }
    arrays = {
        "views": codebook.views,
        "atoms": codebook.atoms,
        "atom_positions": codebook.positions,
        "coef": svm.coef_,
        "intercept": svm.intercept_,
        "sharpness": np.array([svm.sharpness_]),
    }
    if codebook.standardiser is not None:
        arrays["patch_mean"] = codebook.standardiser.mean
        arrays["patch_gain"] = codebook.standardiser.gain
    if svm.novelty_ is not None:
        arrays |= {f"whitening_{name}": v for name, v in vars(svm.novelty_.whitening).items()}
        arrays["novelty"] = np.append(svm.novelty_.weights, svm.novelty_.steepness)
        arrays["novelty_reaches"] = svm.novelty_.reaches
    if trained.memory is not None:
        arrays |= {f"memory_{name}": array for name, array in vars(trained.memory).items()}
    return StoredModel(settings, arrays)


def restore(stored: StoredModel) -> tuple[Trained, int]:
    """Return what `store` was given, refusing content whose parts do not fit together."""
    stored = StoredModel(_ABSENT_FROM_FORMAT_1 | stored.settings, stored.arrays)
    try:
        return _restore(stored), read_setting(stored, "random_state", int)
    except ValueError as error:
        raise ValueError(f"the model's content is not usable: {error}") from error


def _restore(stored: StoredModel) -> Trained:
    if (kind := read_setting(stored, "kind", str)) != _KIND:
        raise ValueError(f"it holds a {kind}, not a {_KIND}")
    recipe = _recipe(read_setting(stored, "recipe", dict))
    sha256 = read_setting(stored, "weights_sha256", str)
    if not re.fullmatch("[0-9a-f]{64}", sha256):
        raise ValueError(f"weights_sha256 is {sha256!r}, which is no SHA-256")

    channels = [find_backbone(recipe.backbone).layers[layer].channels for layer in recipe.layers]
    atoms = read_array(stored, "atoms", (None, channels[-1]))
    codebook = Codebook(
        atoms,
        read_array(stored, "atom_positions", (len(atoms), 2)),
        read_array(stored, "views", (None, THUMBNAIL_SIDE, THUMBNAIL_SIDE)),
        Standardiser(
            read_array(stored, "patch_mean", (channels[-1],)),
            read_array(stored, "patch_gain", (channels[-1],)),
        )
        if recipe.standardise
        else None,
    )

    uses_size = read_setting(stored, "uses_size", bool)
    n_pooled = (recipe.n_rings + recipe.spread) * sum(channels)
    n_sizes = uses_size * recipe.size_weight * len(DIMENSIONS)
    svm = _svm(stored, recipe, n_pooled + n_sizes + len(atoms))
    remembers = any(name.startswith("memory_") for name in stored.arrays)
    memory = _memory(stored, len(svm.classes_), svm.n_features_in_) if remembers else None
    framing = as_framing(stored.settings["framing"])
    return Trained(recipe, sha256, codebook, svm, uses_size, framing, memory)


def _svm(stored: StoredModel, recipe: Recipe, n_features: int) -> LinearSVM:
    svm = new_svm(recipe)
    svm.classes_ = _classes(read_setting(stored, "classes", list))
    svm.n_features_in_ = n_features
    n_hyperplanes = 1 if len(svm.classes_) == 2 else len(svm.classes_)
    svm.coef_ = read_array(stored, "coef", (n_hyperplanes, svm.n_features_in_))
    svm.intercept_ = read_array(stored, "intercept", (n_hyperplanes,))
    svm.sharpness_ = read_array(stored, "sharpness", (1,)).item()
    if svm.sharpness_ <= 0:
        raise ValueError(f"sharpness is {svm.sharpness_}, which is not positive")
    svm.threshold_ = read_setting(stored, "threshold", float)
    if not 0 < svm.threshold_ < 1:
        raise ValueError(f"threshold is {svm.threshold_}, which is not between 0 and 1")
    judges = any(name.startswith(("novelty", "whitening_")) for name in stored.arrays)
    svm.novelty_ = _novelty(stored, len(svm.classes_), n_features) if judges else None
    return svm


def _novelty(stored: StoredModel, n_classes: int, n_features: int) -> Novelty:
    whitening = Whitening(
        read_array(stored, "whitening_mean", (n_features,)),
        read_array(stored, "whitening_spread", (n_features,)),
        read_array(stored, "whitening_matrix", (n_features, n_classes - 1)),
        read_array(stored, "whitening_centres", (n_classes, n_features)),
    )
    numbers = read_array(stored, "novelty", (3,))
    reaches = read_array(stored, "novelty_reaches", (n_classes, 2))
    if min(whitening.spread.min(), numbers.min(), reaches.min()) <= 0:
        raise ValueError(
            "the arrays whitening_spread, novelty and novelty_reaches must be positive"
        )
    return Novelty(whitening, numbers[:2], numbers[2].item(), reaches)


def _memory(stored: StoredModel, n_classes: int, n_features: int) -> Memory:
    levels = read_array(stored, "memory_levels", (None, n_features), np.uint8)
    memory = Memory(
        levels,
        read_array(stored, "memory_scale", (2, n_features)),
        read_array(stored, "memory_sources", (len(Examples._fields) - 1, len(levels)), np.int64),
        read_array(stored, "memory_added", (n_classes,), np.bool_),
    )
    if memory.added.all() or set(memory.sources[0].tolist()) != set(range(n_classes)):
        raise ValueError("the arrays memory_sources and memory_added do not match the classes")
    return memory


def _recipe(settings: dict[str, Any]) -> Recipe:
    _check_fields(settings, Recipe, [f.name for f in fields(Recipe) if f.default is MISSING])
    values: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()
    }
    if isinstance(terms := values["terms"], dict):
        _check_fields(terms, ExemplarWeights, [field.name for field in fields(ExemplarWeights)])
        values["terms"] = ExemplarWeights(**terms)
    return Recipe(**values)


def _check_fields(settings: dict[str, Any], kind: type, required: list[str]) -> None:
    names = {field.name for field in fields(kind)}
    if unknown := sorted(settings.keys() - names):
        raise ValueError(f"its recipe has {', '.join(unknown)}, from a newer release of pollenfast")
    if missing := sorted(required - settings.keys()):
        raise ValueError(f"its recipe lacks {', '.join(missing)}")


def _classes(names: list[Any]) -> NDArray:
    kinds = {type(name) for name in names}
    if (
        len(kinds) != 1
        or not kinds <= {str, int, float, bool}
        or len(set(names)) < max(len(names), 2)
    ):
        raise ValueError("classes must be two or more different labels of one type")
    return np.array(names)


def read_setting(stored: StoredModel, name: str, kind: type) -> Any:
    value = stored.settings.get(name)
    if not isinstance(value, kind):
        raise ValueError(f"the setting {name} is missing or is no {kind.__name__}")
    return value


def read_array(
    stored: StoredModel, name: str, shape: tuple[int | None, ...], dtype: type | None = None
) -> NDArray:
    """Return an array of this shape, in which None stands for any length but 0.

    Without a `dtype`, it must hold finite floating-point numbers.
    """
    if name not in stored.arrays:
        raise ValueError(f"the array {name} is missing")
    array = stored.arrays[name]
    if array.ndim != len(shape) or any(
        found != (wanted or max(found, 1)) for found, wanted in zip(array.shape, shape, strict=True)
    ):
        expected = ", ".join(str(length or "n") for length in shape)
        raise ValueError(f"the array {name} has shape {array.shape}, not ({expected})")
    if dtype is not None:
        if array.dtype != dtype:
            raise ValueError(f"the array {name} holds {array.dtype}, not {np.dtype(dtype)}")
    elif array.dtype not in (np.float32, np.float64) or not np.isfinite(array).all():
        raise ValueError(f"the array {name} does not hold finite floating-point numbers")
    return array
