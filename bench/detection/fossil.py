"""`pollenfast count` on a real focal stack, against the grains that are marked on it.

python -m bench.detection.fossil DATA MODEL    # a model that was trained on other crops
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.accuracy.sets import line
from bench.detection.pasted import boxes_of, pair, read_rows, run
from pollenfast.io.annotations.reading import read_annotated
from pollenfast.io.labels import UNKNOWN
from pollenfast.slides.boxes import iou
from pollenfast.slides.grains import DEBRIS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds fossil-stack")
    parser.add_argument("model", type=Path)
    options = parser.parse_args()

    stack = options.data / "fossil-stack"
    (marked,) = read_annotated(stack)
    with TemporaryDirectory() as folder:
        run("count", options.model, stack, "-o", folder)
        rows = read_rows(Path(folder, "grains.csv"))
    partners, others = pair(marked.boxes, rows)
    line("marked", "counted once", "IoU", "plane", "score", "label")
    for name, box, row in zip(marked.labels, marked.boxes, partners, strict=True):
        if row is None:
            line(name, "no", "", "", "", "")
        else:
            agreement = iou(box[None], boxes_of([row])).item()
            line(name, "yes", f"{agreement:.2f}", row["plane"], row["score"], row["label"])
    n_rejected = sum(row["label"] == DEBRIS for row in rows)
    unknown = np.array([row["label"] == UNKNOWN for row in others], dtype=bool)
    print(f"Others: {n_rejected} rejected, {unknown.sum()} unknown, {(~unknown).sum()} as a taxon.")


if __name__ == "__main__":
    main()
