"""hvsm beside its peers, from raw text to ids or labels, with the quality that each speed buys.

Each system runs alone, in a process of its own, on the same cores. After a warm-up, a rate is
all rounds' items over all rounds' time. The garbage collector is left alone, every result is
kept, and every hit's id is read.
"""

import os
import shutil
import sys
import tempfile
from itertools import islice
from pathlib import Path
from statistics import mean

import orjson

from benchmarks.corpora import parser
from benchmarks.systems import SYSTEMS, TOP
from benchmarks.timing import alone, peak_megabytes, rate, seconds, table
from benchmarks.workloads import CORPORA, JUDGED, SYNTHETIC, Workload, workload

# The texts that each job takes, and the share of the usual number.
QUERIES = {
    "search": ("short", 1),
    "search_one": ("short", 0.25),
    "snippets": ("short", 0.05),
    "neighbors": ("whole", 1),
    "vote": ("whole", 1),
    "classify": ("whole", 1),
}
HEADINGS = {
    "index": "Indexing, documents a second",
    "memory": "Peak memory of indexing, MB",
    "disk": "Size on disk, MB",
    "search": "Short queries in a batch, a second (nDCG@10)",
    "search_one": "Short queries one at a time, a second",
    "snippets": "Searches with ten snippets and their highlights, a second",
    "neighbors": "30 neighbours of whole documents, a second",
    "vote": "Labels by an unfitted vote, a second (accuracy)",
    "classify": "Labels after training, a second (accuracy)",
}
_WORDS_ONLY = ("bm25s", "tantivy", "PISA")
# A figure of one of hvsm's set-ups, over the best of some peers' figures.
RATIOS = {
    "Indexing / bm25s": ("index", "hvsm", ["bm25s"]),
    "Indexing / tantivy": ("index", "hvsm", ["tantivy"]),
    "Indexing / MiniLM": ("index", "hvsm", ["MiniLM"]),
    "Size on disk / tantivy": ("disk", "hvsm", ["tantivy"]),
    "A batch, no vectors / fastest peer": ("search", "hvsm-words", _WORDS_ONLY),
    "Singly, no vectors / fastest peer": ("search_one", "hvsm-words", _WORDS_ONLY),
    "A batch / fastest peer": ("search", "hvsm", _WORDS_ONLY),
    "Singly / fastest peer": ("search_one", "hvsm", _WORDS_ONLY),
    "With snippets / tantivy": ("snippets", "hvsm", ["tantivy"]),
    "Neighbours / fastest peer": ("neighbors", "hvsm", [*_WORDS_ONLY, "sparse_dot_topn"]),
    "Unfitted vote / bm25s's vote": ("vote", "hvsm", ["bm25s"]),
    "Fitted `classify` / LinearSVC": ("classify", "hvsm-fitted", ["LinearSVC"]),
}


def build(name: str, work: Workload, folder: Path, writes: int, rounds: int) -> dict[str, float]:
    """Write the index. With rounds, time that too; a slow system stops after 15 seconds."""
    os.dup2(2, 1)  # PISA logs to stdout.
    system, times = SYSTEMS[name](), []
    options = {"per_write": -(-work.size // writes)} if writes > 1 and system.adds else {}
    if rounds:
        system.index(islice(work.rows(), 500), folder, **({"per_write": 25} if options else {}))
    while len(times) < max(rounds, 1) and sum(times) < 15:
        shutil.rmtree(folder, ignore_errors=True)
        times.append(seconds(system.index, work.rows(), folder, **options))
        if len(times) == 1:
            memory = peak_megabytes()
    disk = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
    return {"index": work.size / mean(times), "memory": memory, "disk": disk} if rounds else {}


def ask(name: str, work: Workload, folder: Path, jobs: list[str], scale: float) -> dict[str, float]:
    os.dup2(2, 1)
    system, figures = SYSTEMS[name](), {}
    system.open(folder)
    for job in jobs:
        (kind, share), answer = QUERIES[job], getattr(system, job)
        answer(getattr(work, kind)[-200:])
        figures[job] = rate(answer, work.rounds(kind, share * scale))
        if job == "search" and work.judgments:
            figures["search quality"] = _ndcg(answer(work.short)[1], work.judgments)
        if job in ("vote", "classify") and work.answers:
            pairs = zip(answer(work.whole)[1], work.answers, strict=True)
            figures[f"{job} quality"] = mean(given == right for given, right in pairs)
    return figures


def _ndcg(found: list[list[str]], judgments: list[dict[str, int]]) -> float:
    import ir_measures

    run = {str(n): {id_: -float(at) for at, id_ in enumerate(ids)} for n, ids in enumerate(found)}
    qrels = {str(n): own for n, own in enumerate(judgments)}
    return sum(own.value for own in (ir_measures.nDCG @ TOP).iter_calc(qrels, run)) / len(qrels)


def measure(name: str, work: Workload, writes: int, indexes: Path, options) -> dict[str, float]:
    system, has_labels = SYSTEMS[name], work.name not in JUDGED
    jobs = [job for job in QUERIES if job in options.jobs and hasattr(system, job)]
    jobs = [job for job in jobs if has_labels or job not in ("vote", "classify")]
    is_timed = "index" in options.jobs and not system.learns and (system.adds or writes == 1)
    if work.size > system.largest or not (jobs or is_timed):
        return {}
    folder, figures = indexes / f"{work.name}-{name}-{writes if system.adds else 1}", {}
    finished = folder.with_suffix(".finished")
    if is_timed or not finished.exists():
        finished.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        figures = alone(build, name, work, folder, writes, options.rounds * is_timed)
        finished.touch()
    scale = options.scale * (0.1 if name == "MiniLM" else 1)
    return figures | (alone(ask, name, work, folder, jobs, scale) if jobs else {})


def figures_table(key: str, results: dict) -> str:
    def cell(figures: dict) -> str:
        quality = figures.get(f"{key} quality")
        amount = f"{figures[key]:,.{int(key == 'disk')}f}" if key in figures else ""
        return f"{amount} ({quality:.3f})" if quality is not None else amount

    names = [n for n in SYSTEMS if any(key in own.get(n, {}) for own in results.values())]
    rows = [[corpus, *(cell(own.get(n, {})) for n in names)] for corpus, own in results.items()]
    return table([HEADINGS[key], *names], (row for row in rows if any(row[1:]))) if names else ""


def ratios_table(results: dict) -> str:
    def cell(systems: dict, key: str, ours: str, peers: list[str]) -> str:
        own, *theirs = (systems.get(name, {}).get(key, 0) for name in (ours, *peers))
        return f"{own / max(theirs):.2f}" if own and max(theirs) else ""

    rows = [[row, *(cell(own, *of) for own in results.values())] for row, of in RATIOS.items()]
    rows = [row for row in rows if any(row[1:])]
    return table(["hvsm / peer", *results], rows) if rows else ""


def main() -> None:
    arguments, jobs = parser(__doc__), ["index", *QUERIES]
    add = arguments.add_argument
    add("--corpora", nargs="+", choices=CORPORA, default=["20news", "npl", "scifact", *SYNTHETIC])
    add("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    add("--jobs", nargs="+", choices=jobs, default=jobs)
    add("--writes", nargs="+", type=int, default=[1], help="build indexes by so many commits")
    add("--scale", type=float, default=1, help="ask this many times the usual number of queries")
    add("--rounds", type=int, default=5, help="time indexing this many times")
    add("--indexes", type=Path, help="keep the indexes in this folder, and use those already there")
    add("--save", type=Path, help="write the figures to this JSON file, for benchmarks.chart")
    options = arguments.parse_args()
    results: dict[str, dict[str, dict[str, float]]] = {}
    for corpus in options.corpora:
        work = workload(corpus, options.data, options.cache)
        with tempfile.TemporaryDirectory() as scratch:
            (indexes := options.indexes or Path(scratch)).mkdir(parents=True, exist_ok=True)
            for writes in options.writes:
                row = corpus if writes == 1 else f"{corpus}, {writes} writes"
                for name in options.systems:
                    if figures := measure(name, work, writes, indexes, options):
                        results.setdefault(row, {})[name] = figures
                        print(row, name, figures, file=sys.stderr)
        if options.save:
            options.save.write_bytes(orjson.dumps(results, option=orjson.OPT_INDENT_2))
    tables = [*(figures_table(key, results) for key in HEADINGS), ratios_table(results)]
    print(*filter(None, tables), sep="\n")


if __name__ == "__main__":
    main()
