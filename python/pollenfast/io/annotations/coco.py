"""COCO's detection format: one JSON file of images, categories and annotations."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from .documents import Finder, Record, records
from .fields import Mark, MarkedImage, mark


def is_coco(document: object) -> bool:
    return isinstance(document, dict) and {"images", "annotations"} <= document.keys()


def read_coco(source: Path, document: Record, finder: Finder) -> Iterator[MarkedImage]:
    """Yield every listed image, with or without annotations."""
    categories = _by_id(source, document.get("categories"), "category", "name")
    images = _by_id(source, document["images"], "image", "file_name")
    marks: dict[str, list[Mark]] = {key: [] for key in images}
    for place, item in records(source, document["annotations"], "annotation", "bbox"):
        image, category = str(item.get("image_id")), str(item.get("category_id"))
        for key, value, known in ("image", image, images), ("category", category, categories):
            if value not in known:
                raise ValueError(f"{source}, {place}: no {key} has the id {value}")
        if item.get("iscrowd") not in (None, 0, "0"):
            raise ValueError(
                f"{source}, {place}: 'iscrowd' marks many grains as one; box each of them, "
                "or set it to 0 if this is a single grain"
            )
        marks[image].append(_box(source, place, categories[category]["name"], item["bbox"]))
    folders = _image_folders(source)
    for key, item in images.items():
        typed = str(item["file_name"])
        file = finder.first(folders, typed) or finder.first(folders, PureWindowsPath(typed).name)
        if file is None:
            raise ValueError(
                f"{source}, image id {key}: cannot find '{typed}'; put it beside this file or in "
                "a folder named images"
            )
        yield MarkedImage(source, file, marks[key], (item.get("width"), item.get("height")))


def _by_id(source: Path, items: object, noun: str, key: str) -> dict[str, Record]:
    found: dict[str, Record] = {}
    for place, item in records(source, items, noun, "id", key):
        if found.setdefault(str(item["id"]), item) is not item:
            raise ValueError(f"{source}, {place}: another {noun} has the id {item['id']} too")
    return found


def _box(source: Path, place: str, name: object, bbox: object) -> Mark:
    if not isinstance(bbox, list) or len(bbox) != 4:
        raise ValueError(
            f"{source}, {place}: 'bbox' must be [x, y, width, height], not {str(bbox)[:60]}"
        )
    box = mark(source, place, name, [bbox[:2], bbox[2:]])
    box.points[1] = box.points[0] + box.points[1].clip(0)
    return box


def _image_folders(source: Path) -> list[Path]:
    """COCO keeps the images of annotations/instances_val.json in val/, and CVAT in images/val/."""
    subset = source.stem.rpartition("_")[2]
    names = (subset, f"images/{subset}", "", "images")
    folders = [base / name for base in (source.parent, source.parent / "..") for name in names]
    return [folder for folder in folders if folder.is_dir()]
