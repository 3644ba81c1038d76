"""The races in pytest-benchmark's JSON, one for each case and peer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Race:
    """Times are in seconds."""

    case: str
    peer: str
    ours: float
    theirs: float
    target: float | None
    avx2: float | None
    one_thread: float | None
    share_of_peak: float | None
    note: str

    @property
    def ratio(self):
        return self.theirs / self.ours


def read_races(results, one_thread):
    run = results["run"]
    peak = run["peak_flops_a_core"] * run["threads"]
    alone = {b["name"]: b["stats"]["min"] for b in one_thread["benchmarks"]}
    for case in results["benchmarks"]:
        info, ours = case["extra_info"], case["stats"]["min"]
        for peer, result in info.get("peers", {}).items():
            yield Race(
                case["name"].removeprefix("test_"),
                peer,
                ours,
                result["seconds"],
                result["target"],
                info.get("isas", {}).get("avx2"),
                alone.get(case["name"]),
                info.get("flops", 0) / ours / peak,
                info.get("note", ""),
            )
