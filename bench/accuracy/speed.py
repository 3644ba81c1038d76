"""`train` and `predict` as whole processes: python -m bench.accuracy.speed DATA"""

import shutil
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import joblib

from bench.accuracy import usual
from bench.accuracy.sets import cached, line, read_set

N_GRAINS = 2000


def run(what, *arguments):
    start = perf_counter()
    subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
    seconds = perf_counter() - start
    line(what, f"{seconds:.1f} s")
    return seconds


def main(data_dir, work):
    grains = read_set(data_dir, "polen23e")
    (folder := work / "grains").mkdir()
    for number, file in enumerate(islice(cycle(grains.files), N_GRAINS)):
        shutil.copy(file, folder / f"{number}{file.suffix}")
    features = cached(usual.features)(grains.images)
    joblib.dump(usual.classifier().fit(features, grains.labels), work / "usual")

    table, model, ours = data_dir / "polen23e" / "labels.csv", work / "model", ("-m", "pollenfast")
    line("process", "time")
    run(f"`train`, {len(features)} grains", *ours, "train", table, "-o", model)
    fast = run(f"`predict`, {N_GRAINS} grains", *ours, "predict", model, folder, "-o", work / "a")
    slow = run("the usual recipe", usual.__file__, work / "usual", folder, work / "b")
    print(f"{slow / fast:.1f} times as fast")


if __name__ == "__main__":
    with TemporaryDirectory() as work:
        main(Path(sys.argv[1]), Path(work))
