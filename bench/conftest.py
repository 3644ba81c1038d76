"""Side-by-side timing: every contender of a race runs in one process, on the same threads."""

from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import pytest
import torch
from threadpoolctl import threadpool_limits

import pollenfast._core

OURS = "pollenfast"
# A slow peer gets fewer rounds, so that no contender takes much longer than this.
SECONDS_A_CONTENDER = 2.0
ROUNDS = 7
ROWS = pytest.StashKey[list]()


@dataclass
class Row:
    case: str
    peer: str
    ours: float
    theirs: float
    target: float | None
    info: dict


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="the folder that holds polen23e/; else drawn grains")
    parser.addoption("--threads", type=int, default=1, help="threads for every contender")


@pytest.fixture(scope="session")
def data_dir(request):
    return request.config.getoption("--data")


@pytest.fixture
def threads(request):
    """The number of threads, already applied to torch, BLAS and OpenMP."""
    count = request.config.getoption("--threads")
    torch.set_num_threads(count)
    with threadpool_limits(count):
        yield count


@pytest.fixture
def race(request, benchmark):
    """Times `ours()` and each of `peers`, and returns every contender's answer by name.

    `target` is the ratio to reach: one number, or one a peer. It is reported, never asserted.
    `discount` gives seconds to leave out of a peer's time, such as its compilation.
    """

    def run(ours, peers, target=None, discount=None):
        answers = {OURS: benchmark.pedantic(ours, rounds=ROUNDS, warmup_rounds=1)}
        for name, peer in peers.items():
            times = []
            while len(times) < 2 or (sum(times) < SECONDS_A_CONTENDER and len(times) < ROUNDS):
                start = perf_counter()
                answers[name] = peer()
                times.append(perf_counter() - start)
            seconds = min(times) - (discount or {}).get(name, 0.0)
            benchmark.extra_info[name] = seconds
            goal = target.get(name) if isinstance(target, dict) else target
            row = Row(
                request.node.name, name, benchmark.stats["min"], seconds, goal, benchmark.extra_info
            )
            request.config.stash.setdefault(ROWS, []).append(row)
        return answers

    return run


def pytest_terminal_summary(terminalreporter, config):
    threads, isa = config.getoption("--threads"), pollenfast._core.active_isa()
    terminalreporter.section(f"best times on {threads} thread(s), {isa}")
    for row in config.stash.get(ROWS, []):
        ratio = row.theirs / row.ours
        verdict = ""
        if row.target:
            verdict = f"target {row.target:g}× {'met' if ratio >= row.target else 'MISSED'}"
        terminalreporter.line(
            f"{row.case.removeprefix('test_'):48} {row.ours * 1e3:9.2f} ms   "
            f"{row.peer:16} {row.theirs * 1e3:9.1f} ms {ratio:7.2f}×  {verdict}  "
            f"{row.info.get('note', '')}"
        )
