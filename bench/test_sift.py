import numpy as np
from PIL import Image

import pollenfast as pf
from bench import data
from bench.peers import peer

cv2 = peer("cv2")

N_IMAGES, STEP, PATCH = 50, 8, 16
# OpenCV's cells are 1.5 times a keypoint's size wide, and a patch has four.
KEYPOINT_SIZE = PATCH / 6


def photographs(data_dir):
    """Grey images from all over Caltech-101, or else drawn grains of about their size."""
    if data_dir and (files := sorted(data_dir.glob("caltech101/*/*.jpg"))):
        chosen = np.random.default_rng(0).choice(files, N_IMAGES, replace=False)
        return [np.asarray(Image.open(file).convert("L")) for file in chosen]
    return list((255 * data.grains(None, 256)[0][:N_IMAGES].mean(axis=3)).astype(np.uint8))


def opencv_grid(image, positions):
    centres = positions * image.shape[::-1] - 0.5
    return [cv2.KeyPoint(x, y, KEYPOINT_SIZE, 0) for x, y in centres.tolist()]


def test_dense_sift_50_photographs(race, threads, data_dir, benchmark):
    images = photographs(data_dir)

    def ours():
        return pf.dense_sift(images, step=STEP, patch=PATCH, n_threads=threads)

    sift, opencv = ours(), None
    if cv2:
        cv2.setNumThreads(threads)
        grids = [
            opencv_grid(image, sift.positions[sift.image_index == i])
            for i, image in enumerate(images)
        ]
        # One layer an octave is the least pyramid that OpenCV will build.
        extractor = cv2.SIFT_create(nOctaveLayers=1)

        def opencv():
            return extractor.compute(images, grids)[1]

    answers = race(ours, {"OpenCV": opencv}, target=5)
    if cv2:
        # OpenCV counts its angles the other way round.
        theirs = np.vstack(answers["OpenCV"]).reshape(-1, 16, 8)[:, :, -np.arange(8)]
        theirs = theirs.reshape(-1, 128)
        lengths = np.linalg.norm(theirs, axis=1) * np.linalg.norm(sift.features, axis=1)
        cosine = np.median((theirs * sift.features).sum(axis=1)[lengths > 0] / lengths[lengths > 0])
        benchmark.extra_info["note"] = f"{len(theirs):,} descriptors; median cosine {cosine:.2f}"
        assert cosine > 0.85
