"""Turns the results of `make bench` into the table and chart of the docs.

python -m bench.report RACES.json ONE_THREAD.json FOLDER
"""

import json
import sys
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

from bench.races import Race, read_races

LASSO_FAMILY = "lasso_family"
WIN, LOSS = "#2a6f97", "#c8553d"


def duration(seconds):
    scale, unit = next((s, u) for s, u in [(1, "s"), (1e-3, "ms"), (0, "µs")] if seconds >= s)
    return f"{seconds / (scale or 1e-6):#.3g}".rstrip(".") + f" {unit}"


def times(ratio):
    return f"{ratio:.0f}×" if ratio >= 20 else f"{ratio:.1f}×" if ratio >= 2 else f"{ratio:.2f}×"


def table_row(race: Race):
    verdict = "" if race.target is None else f"{race.target:g}×"
    if race.target and race.ratio < race.target:
        verdict += ", **missed**"
    cells = [
        f"`{race.case}`",
        duration(race.ours),
        f"{race.peer}, {duration(race.theirs)}",
        f"**{times(race.ratio)}**",
        verdict,
        times(race.theirs / race.avx2) if race.avx2 else "",
        f"{race.one_thread / race.ours:.2f}×" if race.one_thread else "",
        f"{race.share_of_peak:.0%}" if race.share_of_peak else "",
        race.note,
    ]
    return f"| {' | '.join(cells)} |"


def page(results, races):
    run, machine = results["run"], results["machine_info"]
    lines = [
        "# Benchmark results",
        "",
        "Written by `make bench`; [benchmarks.md](benchmarks.md) gives the method.",
        "",
        f"{machine['cpu']['brand_raw']}, {run['isa']}, {run['threads']} thread(s), with a measured "
        f"peak of {run['peak_flops_a_core'] / 1e9:.0f} GFLOP/s a core. "
        f"{'Real' if run['real_data'] else 'Generated'} data. "
        f"Peers not installed: {', '.join(run['missing']) or 'none'}.",
        "",
        "![Speed over each peer](images/benchmarks.png)",
        "",
        "| case | pollenfast | peer | ratio | target | with AVX2 | over one thread | of peak | |",
        "| --- | --: | --- | --: | --: | --: | --: | --: | --- |",
        *map(table_row, races),
    ]
    if family := [race for race in races if race.case.startswith(LASSO_FAMILY)]:
        ratios = [race.ratio for race in family]
        lines += [
            "",
            f"Over the {len(family)} `{LASSO_FAMILY}` cases, the geometric mean over the fastest "
            f"peer is **{times(geometric_mean(ratios))}**, and the least is {times(min(ratios))}.",
        ]
    if alone := [b for b in results["benchmarks"] if "peers" not in b["extra_info"]]:
        lines += ["", "| case without a peer | time | |", "| --- | --: | --- |"]
        lines += [
            f"| `{b['name'].removeprefix('test_')}` | {duration(b['stats']['min'])} "
            f"| {b['extra_info'].get('note', '')} |"
            for b in alone
        ]
    return "\n".join(lines) + "\n"


def chart(races):
    figure = Figure(figsize=(9, 0.21 * len(races) + 0.7), layout="constrained")
    axes = figure.subplots()
    ratios = [race.ratio for race in races]
    colours = [WIN if ratio >= 1 else LOSS for ratio in ratios]
    bars = axes.barh(range(len(races)), [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, map(times, ratios), padding=3, fontsize=8)
    axes.set_yticks(range(len(races)), [f"{r.case} / {r.peer}" for r in races], fontsize=8)
    axes.set(xscale="log", xlim=(min(1, *ratios) / 2, 2 * max(ratios)), ylim=(len(races), -1))
    axes.set_xlabel("times as fast as the peer")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main(races_file, one_thread_file, folder):
    results, one_thread = (json.loads(path.read_text()) for path in (races_file, one_thread_file))
    races = list(read_races(results, one_thread))
    (folder / "images").mkdir(parents=True, exist_ok=True)
    (folder / "benchmark-results.md").write_text(page(results, races), "utf-8")
    chart(races).savefig(folder / "images" / "benchmarks.png", dpi=100)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
