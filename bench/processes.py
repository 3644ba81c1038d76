"""The cost of a `pollenfast` command, as a whole process."""

import os
import subprocess
import sys
from time import perf_counter
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def pollenfast(*words):
    start = perf_counter()
    command = [sys.executable, "-m", "pollenfast", *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Cost(perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3)
