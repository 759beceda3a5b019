"""Draws how many times faster hvsm is than the fastest peer of each job."""

from pathlib import Path

import matplotlib.pyplot as plt


def draw(results: dict, jobs: dict[str, str], path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "hvsm", "font.size": 9})
    figure, panels = plt.subplots(len(jobs), figsize=(7, 8), sharex=True, layout="constrained")
    for panel, (job, heading) in zip(panels, jobs.items(), strict=True):
        for corpus, systems in reversed(results.items()):
            rates = {name: figures[job] for name, figures in systems.items() if job in figures}
            if ours := rates.pop("hvsm", None):
                peer = max(rates, key=rates.get)
                ratio = ours / rates[peer]
                bar = panel.barh(corpus, ratio, color="#2a6fb0" if ratio >= 1 else "#c0563a")
                panel.bar_label(bar, [f"{ratio:.1f}× {peer}"], padding=3)
        panel.axvline(1, color="#444444", linewidth=0.8)
        panel.set_title(heading.split(",")[0], loc="left", fontweight="bold")
        panel.spines[["top", "right"]].set_visible(False)
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100, 200]
    panels[-1].set(xscale="log", xlim=(0.4, 400), xlabel="Speed of hvsm / the fastest peer")
    panels[-1].set_xticks(ticks, map(str, ticks))
    figure.savefig(path, metadata={"Date": None, "Creator": None})
