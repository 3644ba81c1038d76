"""Side-by-side timing: every contender of a race runs in one process, on the same threads."""

from pathlib import Path
from time import perf_counter

import pytest
import torch
from threadpoolctl import threadpool_limits

from bench import machine
from bench.peers import MISSING
from pollenfast import _core

OURS = "pollenfast"
# A slow contender gets fewer rounds, so that none takes much longer than this.
SECONDS_A_CONTENDER = 1.5
ROUNDS = 7
# Beyond this, a first call's warming up no longer shows, and one round will do.
LONG_SECONDS = 4.0
LINES = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="holds polen23e/ and mnist.npz; else data is drawn")
    parser.addoption("--threads", type=int, default=1, help="threads for every contender")
    parser.addoption("--alone", action="store_true", help="time pollenfast without its peers")
    parser.addoption("--also-isa", help="time pollenfast on this instruction set as well")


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
def alone(request):
    return request.config.getoption("--alone")


def timed(contender):
    start = perf_counter()
    answer = contender()
    return perf_counter() - start, answer


def best_time(contender):
    """The shortest of a few rounds, and the answer."""
    times = []
    while len(times) < ROUNDS and sum(times) < (SECONDS_A_CONTENDER if times[1:] else LONG_SECONDS):
        seconds, answer = timed(contender)
        times.append(seconds)
    return min(times), answer


def best_time_on(isa, contender):
    before = _core.active_isa()
    _core.set_isa(isa)
    try:
        return best_time(contender)[0]
    finally:
        _core.set_isa(before)


@pytest.fixture
def race(request, benchmark):
    """Times `ours()` and each of `peers` that is not None; returns their answers by name.

    `target` is the ratio to reach: one number, or one a peer. It is reported, never asserted.
    `discount` gives seconds to leave out of a peer's time, such as its compilation. In
    `benchmark.extra_info`, a test may leave a `note`, and the `flops` of its matrix products.
    """
    option, info = request.config.getoption, benchmark.extra_info

    def run(ours, peers, target=None, discount=None):
        rounds = min(ROUNDS, max(1, int(SECONDS_A_CONTENDER / timed(ours)[0])))
        answers = {OURS: benchmark.pedantic(ours, rounds=rounds)}
        if option("--alone"):
            pytest.skip("timed alone")
        if (isa := option("--also-isa")) in _core.supported_isas():
            info["isas"] = {isa: best_time_on(isa, ours)}
        info["peers"] = {}
        for name, contender in peers.items():
            if contender is not None:
                seconds, answers[name] = best_time(contender)
                info["peers"][name] = {
                    "seconds": seconds - (discount or {}).get(name, 0.0),
                    "target": target.get(name) if isinstance(target, dict) else target,
                }
        case = request.node.name.removeprefix("test_")
        request.config.stash.setdefault(LINES, []).append((case, benchmark.stats["min"], info))
        return answers

    return run


def pytest_benchmark_update_json(config, benchmarks, output_json):
    output_json["run"] = {
        "threads": config.getoption("--threads"),
        "real_data": bool(config.getoption("--data")),
        "isa": _core.active_isa(),
        "missing": sorted(MISSING),
        "peak_flops_a_core": machine.peak_flops(),
    }


def pytest_terminal_summary(terminalreporter, config):
    threads = config.getoption("--threads")
    terminalreporter.section(f"best times; {threads} CPU thread(s), {_core.active_isa()}")
    for case, ours, info in config.stash.get(LINES, []):
        for name, result in info["peers"].items():
            ratio, target = result["seconds"] / ours, result["target"]
            verdict = (
                f"target {target:g}× {'met' if ratio >= target else 'MISSED'}" if target else ""
            )
            terminalreporter.line(
                f"{case:44} {ours * 1e3:9.3f} ms  {name:18} {result['seconds'] * 1e3:10.3f} ms "
                f"{ratio:7.2f}×  {verdict}  {info.get('note', '')}"
            )
    if MISSING:
        terminalreporter.line(f"not installed, so not raced: {', '.join(sorted(MISSING))}")
