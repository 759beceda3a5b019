"""Draws quality against speed, for search and for labels, from what `speed --save` wrote.

A point is a system's mean quality and the geometric mean of its rates, over the corpora that the
panel's title names.
"""

import argparse
from collections import Counter
from pathlib import Path
from statistics import geometric_mean, mean

import matplotlib.pyplot as plt
import orjson
from matplotlib.ticker import NullFormatter, StrMethodFormatter

PANELS = {
    "Search": (["search"], "Queries a second", "nDCG@10"),
    "Labelling": (["vote", "classify"], "Documents a second", "Accuracy"),
}
NAMES = {
    ("hvsm-words", "search"): "hvsm, no vectors",
    ("hvsm-words", "vote"): "hvsm, no vectors",
    ("hvsm-fitted", "classify"): "hvsm after fit",
    ("bm25s", "vote"): "bm25s vote",
    ("MiniLM", "vote"): "MiniLM vote",
}


def points(results: dict, jobs: list[str]) -> dict[str, dict[str, tuple[float, float]]]:
    """{name: {corpus: (rate, quality)}}."""
    found: dict[str, dict[str, tuple[float, float]]] = {}
    for corpus, systems in results.items():
        for system, figures in systems.items():
            for job in jobs:
                if f"{job} quality" in figures and "writes" not in corpus:
                    name = NAMES.get((system, job), system)
                    found.setdefault(name, {})[corpus] = figures[job], figures[f"{job} quality"]
    return found


def draw(results: dict, path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "hvsm", "font.size": 9})
    figure, panels = plt.subplots(1, len(PANELS), figsize=(9, 3.6), layout="constrained")
    for panel, (title, (jobs, speed, quality)) in zip(panels, PANELS.items(), strict=True):
        found = points(results, jobs)
        # The corpora on which most systems ran, and the systems that ran on all of those.
        runs = Counter(corpus for own in found.values() for corpus in own)
        corpora = [corpus for corpus in results if runs[corpus] == max(runs.values())]
        for name, own in found.items():
            if not own.keys() >= set(corpora):
                continue
            rates, qualities = zip(*(own[corpus] for corpus in corpora), strict=True)
            place = geometric_mean(rates), mean(qualities)
            colour = "#2a6fb0" if name.startswith("hvsm") else "#666666"
            panel.scatter(*place, color=colour)
            panel.annotate(
                name, place, (0, 6), textcoords="offset points", ha="center", color=colour
            )
        panel.set_title(f"{title}: {', '.join(corpora)}", loc="left", fontweight="bold")
        panel.set(xscale="log", xlabel=speed, ylabel=quality)
        panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        panel.xaxis.set_minor_formatter(NullFormatter())
        panel.margins(0.2)
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else {})


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("figures", nargs="+", type=Path)
    arguments.add_argument("--output", type=Path, default=Path("docs/speed.svg"))
    options, results = arguments.parse_args(), {}
    for path in options.figures:
        for corpus, systems in orjson.loads(path.read_bytes()).items():
            for system, figures in systems.items():
                results.setdefault(corpus, {}).setdefault(system, {}).update(figures)
    draw(results, options.output)


if __name__ == "__main__":
    main()
