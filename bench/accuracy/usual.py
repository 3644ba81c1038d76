"""The usual recipe: timm's ConvNeXt-T at 224 pixels, pooled, standardised, and a linear SVM.

As a program it is the peer of `pollenfast predict`: python usual.py MODEL FOLDER OUTPUT.csv
"""

import csv
import sys
from pathlib import Path

import joblib
import numpy as np
import timm
import torch
from PIL import Image
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from torchvision import transforms

NETWORK, SIZE, BATCH = "convnext_tiny.fb_in22k_ft_in1k", 224, 16


def features(images):
    """The network's pooled output for a list of arrays or paths."""
    network = timm.create_model(NETWORK, pretrained=True, num_classes=0).eval()
    config = network.pretrained_cfg
    prepare = transforms.Compose(
        [
            lambda image: Image.open(image) if isinstance(image, Path) else Image.fromarray(image),
            lambda image: image.convert("RGB").resize((SIZE, SIZE), Image.Resampling.BICUBIC),
            transforms.ToTensor(),
            transforms.Normalize(config["mean"], config["std"]),
        ]
    )
    with torch.inference_mode():
        return np.concatenate(
            [
                network(torch.stack([prepare(image) for image in images[i : i + BATCH]])).numpy()
                for i in range(0, len(images), BATCH)
            ]
        )


def classifier():
    return make_pipeline(StandardScaler(), LinearSVC(C=0.01, random_state=0))


if __name__ == "__main__":
    model, folder, output = map(Path, sys.argv[1:])
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    with output.open("w", newline="") as table:
        labels = joblib.load(model).predict(features(files))
        csv.writer(table).writerows(zip(files, labels, strict=True))
