"""Crops of real grains pasted among drawn debris on a focal stack, then found and classified.

python -m bench.detection.pasted DATA [--fold 0] [--scale 0.5] [--model FILE]
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

import pollenfast
from bench.accuracy.sets import line, read_set
from pollenfast.io.squares import background
from pollenfast.slides.boxes import centres, cut_out, iou
from pollenfast.slides.candidates import MARGIN, find_candidates
from pollenfast.slides.focus import fuse, sharpest

STYLES = ("feathered", "rectangles")
N_PLANES = 3
# The radius of the blur, in pixels, for each plane out of focus.
DEFOCUS = 2.0
# The least distance between two pasted things, in pixels.
GAP = 12
DEBRIS_A_GRAIN = 2
# The light falls by this share from one corner of the slide to the opposite one.
SHADING = 0.12
NOISE = 2.0
DEBRIS_COLOURS = [(35, 28, 25), (95, 60, 35), (150, 125, 85), (140, 140, 150)]


class PastedSlide(NamedTuple):
    stack: np.ndarray  # (planes, height, width, 3), uint8
    boxes: np.ndarray  # (n, 4): where each crop lies, in the order given
    planes: np.ndarray  # (n,): the plane in which each is sharp


def paste(images, style, scale=0.5, seed=0):
    """Paste each RGB crop once, at a random place and depth, on the crops' median ground.

    "rectangles" pastes crops as they are, each with its own ground. "feathered" scales a crop's
    colours until its ground is the slide's, as one lamp would light them, and fades its border.
    """
    rng = np.random.default_rng(seed)
    ground = tuple(np.median([background(image) for image in images], axis=0).astype(int).tolist())
    crops = [Image.fromarray(image) for image in images]
    crops = [crop.resize([round(side * scale) for side in crop.size]) for crop in crops]
    if style == "feathered":
        sprites = [_feathered(crop, ground) for crop in crops]
    else:
        sprites = [crop.convert("RGBA") for crop in crops]
    sprites += [_debris(rng) for _ in range(DEBRIS_A_GRAIN * len(crops))]
    sizes = np.array([sprite.size for sprite in sprites])
    side, corners = _scatter(sizes, rng)
    depths = rng.integers(N_PLANES, size=len(sprites))

    layers = [Image.new("RGBa", (side, side)) for _ in range(N_PLANES)]
    for sprite, corner, depth in zip(sprites, corners.tolist(), depths, strict=True):
        layers[depth].paste(sprite.convert("RGBa"), corner)
    ramp = np.linspace(SHADING / 4, -SHADING / 4, side, dtype=np.float32)
    light = (1 + ramp + ramp[:, None])[..., None]
    stack = np.empty((N_PLANES, side, side, 3), dtype=np.uint8)
    for index in range(N_PLANES):
        plane = Image.new("RGBA", (side, side), ground)
        for depth, layer in enumerate(layers):
            blur = ImageFilter.GaussianBlur(DEFOCUS * abs(depth - index))
            plane.alpha_composite(layer.filter(blur).convert("RGBA"))
        noise = NOISE * rng.standard_normal((side, side, 1), dtype=np.float32)
        stack[index] = np.rint(np.asarray(plane)[..., :3] * light + noise).clip(0, 255)

    n = len(crops)
    return PastedSlide(stack, np.hstack([corners, sizes])[:n].astype(float), depths[:n])


def _feathered(crop, ground):
    """The crop, with its ground shifted to the slide's and its border faded out."""
    pixels = np.asarray(crop)
    matched = np.rint(pixels * (np.array(ground) / np.maximum(background(pixels), 1)))
    y, x = (np.abs(np.linspace(-1, 1, side)) for side in pixels.shape[:2])
    # A rounded square: opaque over the grain, which all but touches the crop's sides.
    opacity = ((1.02 - (y[:, None] ** 4 + x**4) ** 0.25) / 0.08).clip(0, 1)
    return Image.fromarray(np.dstack([matched.clip(0, 255), 255 * opacity]).astype(np.uint8))


def _debris(rng):
    """A shard, a bent fibre or a speck."""
    kind = rng.choice(["shard", "fibre", "speck"])
    side = int(rng.integers(4, 16) if kind == "speck" else rng.integers(24, 120))
    colour = DEBRIS_COLOURS[rng.integers(len(DEBRIS_COLOURS))]
    sprite = Image.new("RGBA", (side, side), (*colour, 0))
    pen = ImageDraw.Draw(sprite)
    if kind == "fibre":
        start = rng.uniform(0, 360)
        pen.arc((0, 0, side - 1, side - 1), start, start + 120, colour, int(rng.integers(2, 7)))
    else:
        turns = (np.arange(7) + rng.random(7)) / 7
        points = side / 2 * (1 + 1j + rng.uniform(0.4, 1, 7) * np.exp(2j * np.pi * turns))
        pen.polygon([(point.real, point.imag) for point in points], colour)
    return sprite


def _scatter(sizes, rng):
    """The side of a slide that these sizes cover a third of, and a free corner for each."""
    side = int(max(np.sqrt(3 * (sizes + GAP).prod(axis=1).sum()), 3 * sizes.max()))
    taken = np.zeros((len(sizes), 4))
    for i in np.argsort(-sizes.prod(axis=1), kind="stable"):
        box = None
        while box is None or iou(box, taken).any():
            box = np.hstack([rng.integers(GAP, side - sizes[i] - GAP), sizes[i] + GAP])[None]
        taken[i] = box[0]
    return side, taken[:, :2].astype(int)


def score(slide, labels, model, margins):
    """Grains found once, those with a second box on them, and the accuracy at each margin.

    Found once: one box has an IoU above 0.5 with the crop, and no other is centred in the ellipse
    that the crop holds. A grain that is not found once counts as wrongly classified.
    """
    boxes = find_candidates(fuse(slide.stack)).boxes
    overlaps = iou(slide.boxes, boxes)
    offsets = (centres(boxes) - centres(slide.boxes)[:, None]) / (slide.boxes[:, None, 2:] / 2)
    n_boxes = (np.square(offsets).sum(axis=2) < 1).sum(axis=1)
    once = (overlaps.max(axis=1) > 0.5) & (n_boxes == 1)
    found = [(slide.stack[sharpest(slide.stack, b)], b) for b in boxes[overlaps.argmax(axis=1)]]
    answers = [model.predict([cut_out(*pair, margin) for pair in found]) for margin in margins]
    return once.sum(), (n_boxes > 1).sum(), [np.mean((a == labels) & once) for a in answers]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds polen23e")
    parser.add_argument("--fold", type=int, default=0)
    parser.add_argument("--scale", type=float, default=0.5)
    parser.add_argument("--margins", type=float, nargs="+", default=[MARGIN])
    parser.add_argument("--model", type=Path, help="trained on the other folds (default: train it)")
    options = parser.parse_args()

    grains = read_set(options.data, "polen23e")
    held = grains.folds == options.fold
    if options.model:
        model = pollenfast.load(options.model)
    else:
        others = [grains.images[i] for i in np.flatnonzero(~held)]
        model = pollenfast.PollenClassifier().fit(others, grains.labels[~held], grains.groups[~held])
    images, labels = [grains.images[i] for i in np.flatnonzero(held)], grains.labels[held]
    line("crops", "found once", "in pieces", *(f"margin {margin}" for margin in options.margins))
    line("originals", len(images), "", f"{model.score(images, labels):.1%}")
    for style in STYLES:
        slide = paste(images, style, options.scale)
        once, split, accuracies = score(slide, labels, model, options.margins)
        line(style, once, split, *(f"{accuracy:.1%}" for accuracy in accuracies))


if __name__ == "__main__":
    main()
