"""How well search finds, beside BM25 with the same stop list, and what its operators cost."""

import random
import re
import shutil
import tempfile
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from itertools import pairwise, product
from pathlib import Path
from statistics import mean

import ir_measures
import numpy as np
import orjson
import Stemmer

from benchmarks.corpora import load, parser, texts
from benchmarks.systems import HvsmWords, Tantivy
from benchmarks.timing import seconds, table
from benchmarks.workloads import JUDGED, SYNTHETIC, workload
from hvsm import Document, Index
from hvsm.analysis.languages import SNOWBALL, function_words
from hvsm.corpus.qrels import read_qrels
from hvsm.query.searches import searches
from hvsm.space.alpha import PARTS_OF_SPEECH
from hvsm.stores.protocol import Needs, Selection

LANGUAGES = ("en", "de", "es", "ru", "ar", "zh")
TOP = 10
_ENGLISH = Stemmer.Stemmer("english")
_NAME = re.compile(r"\b(?:[A-Za-z]\w*_\w*[A-Za-z\d]|[A-Za-z][a-z]+[A-Z][a-z]\w*)\b")


class Collection:
    """Documents, the queries that have judgments, and an index for each choice of vectors."""

    def __init__(self, options, name: str):
        self.qrels = read_qrels(options.data / name / "qrels.txt")
        self.documents = load(options.data, name, "corpus")
        self.queries = [q for q in load(options.data, name, "queries") if q.id in self.qrels]
        self.index = cache(lambda vectors=None: built(options, self.documents, vectors))

    def ndcg(self, rankings) -> float:
        run = {
            query.id: {id_: -float(rank) for rank, id_ in enumerate(ids)}
            for query, ids in zip(self.queries, rankings, strict=True)
        }
        return (ir_measures.nDCG @ TOP).calc_aggregate(self.qrels, run)

    def search(self, vectors=None, **options):
        found = self.index(vectors).search_batch(texts(self.queries), TOP, **options)
        return [[hit.id for hit in hits] for hits in found]

    def bm25(self, language="en"):
        """With a stemmer and hvsm's function words, or for Chinese with characters and pairs."""
        import bm25s

        def tokens(own):
            if language == "zh":
                runs = [re.findall(r"[a-z\d]+|\w", text.lower()) for text in own]
                return [[*run, *map("".join, pairwise(run))] for run in runs]
            stemmer, stops = Stemmer.Stemmer(SNOWBALL[language]), sorted(function_words(language))
            return bm25s.tokenize(
                own, stopwords=stops, stemmer=stemmer, return_ids=False, show_progress=False
            )

        peer = bm25s.BM25()
        peer.index(tokens(texts(self.documents)), show_progress=False)
        rows = peer.retrieve(tokens(texts(self.queries)), k=TOP, show_progress=False).documents
        return [[self.documents[row].id for row in own] for own in rows]


def built(options, documents, vectors) -> Index:
    index = Index.create(tempfile.mkdtemp(dir=options.scratch), vectors=vectors)
    index.add(documents)
    return index


def _row(name: str, values) -> list[str]:
    return [name, *(f"{value:.4f}" for value in [*values, mean(values)])]


def cases(options, _) -> None:
    """A line of --cases has `documents`, a `query`, the id to come `first`, and those `absent`."""
    if not options.cases.is_file():
        print(f"There are no cases at {options.cases}.\n")
        return
    lines = list(map(orjson.loads, options.cases.read_bytes().splitlines()))
    for vectors in "none", None:
        failed = []
        for case in lines:
            with built(options, [Document(**row) for row in case["documents"]], vectors) as index:
                hits = index.search(case["query"])
            winners = [hit.id for hit in hits if hit.score == hits[0].score]
            if winners != [case["first"]] or set(case["absent"]) & {hit.id for hit in hits}:
                failed.append(case["name"])
        passed = len(lines) - len(failed)
        print(f"Cases with {vectors or 'default'} vectors: {passed} of {len(lines)}", *failed)
    print()


def judged(options, collection) -> None:
    systems = {
        "bm25s": Collection.bm25,
        "--vectors none": lambda own: own.search("none"),
        "default": Collection.search,
        "--expand": lambda own: own.search(expand=True),
    }
    if options.encoder:
        systems[options.encoder] = lambda own: own.search(options.encoder)
    collections = list(map(collection, JUDGED))
    rows = [_row(name, [c.ndcg(run(c)) for c in collections]) for name, run in systems.items()]
    print(table(["nDCG@10", *JUDGED, "Mean"], rows))


def languages(_, collection) -> None:
    own = {code: collection(f"xquad-{code}") for code in LANGUAGES}
    rows = [
        _row("bm25s", [c.ndcg(c.bm25(code)) for code, c in own.items()]),
        _row("--vectors none", [c.ndcg(c.search("none")) for c in own.values()]),
        _row("default", [c.ndcg(c.search()) for c in own.values()]),
    ]
    print(table(["nDCG@10 on xquad", *LANGUAGES, "Mean"], rows))
    english = own["en"]
    for expand in False, True:
        rankings = zip(english.queries, english.search(expand=expand), strict=True)
        firsts = sum(bool(ids) and ids[0] in english.qrels[query.id] for query, ids in rankings)
        print(f"First places in English{' with --expand' * expand}: {firsts}")
    print()


def names(options, _) -> None:
    """Each file of an installed package is a document, and 1,000 of its names are queries."""
    folder = Path(find_spec(options.package).origin).parent
    files = {str(path): path.read_text("utf-8") for path in sorted(folder.rglob("*.py"))}
    every = sorted({name for text in files.values() for name in _NAME.findall(text)})
    chosen = random.Random(0).sample(every, min(len(every), 1000))
    for vectors in "none", None:
        index = built(options, [Document(id=n, text=text) for n, text in files.items()], vectors)
        holds = [
            bool(hits and re.search(rf"(?i)(?<![^\W_]){name}(?![^\W_])", files[hits[0].id]))
            for name, hits in zip(chosen, index.search_batch(chosen, 1), strict=True)
        ]
        print(
            f"Top hits that hold a name of {options.package}, {vectors or 'default'} vectors:",
            end=" ",
        )
        print(f"{mean(holds):.1%}")
    print()


def settings(_, collection) -> None:
    """What settings chosen on three collections reach on the fourth."""
    grid = list(product((0.6, 0.75), (0.3, 0.4), (0.25, 0.35), (0.0, 0.35)))
    for vectors in "none", None:
        scores = np.array(
            [[_ndcg_with(collection(name), vectors, *own) for name in JUDGED] for own in grid]
        )
        chosen = (scores.sum(axis=1, keepdims=True) - scores).argmax(axis=0)
        means = scores.mean(axis=1)
        print(
            f"Settings with {vectors or 'default'} vectors: means from {means.min():.4f} to "
            f"{means.max():.4f}; chosen without each collection, "
            f"{scores[chosen, range(len(JUDGED))].mean():.4f}"
        )
    print()


def _ndcg_with(own: Collection, vectors, slope, exact, pair, speech) -> float:
    snapshot = own.index(vectors).store.read(lambda now: now)
    changes = {"exact": exact, "pair": pair} | dict.fromkeys(PARTS_OF_SPEECH, speech)
    scoring = snapshot.model.scoring("search", snapshot.model.alpha("search") | changes)
    scoring = replace(scoring, saturation=replace(scoring.saturation, slope=slope))
    queries = searches(snapshot, texts(own.queries), scoring).queries
    ranking = snapshot.rank(queries, TOP, Selection(), Needs.IDS)
    ids = ranking.table.ids(ranking.rows)
    return own.ndcg([ids[first:end] for first, end in pairwise(ranking.bounds)])


def operators(options, _) -> None:
    """Single queries made of three words in a row from the corpus, in each of several forms."""
    work = workload(options.size, options.data, options.cache)
    ours, theirs = HvsmWords(), TantivyOperators()
    for system in ours, theirs:
        folder = (options.indexes or options.scratch) / f"{work.name}-{system.name}-1"
        if not folder.with_suffix(".finished").exists():
            shutil.rmtree(folder, ignore_errors=True)
            system.index(work.rows(), folder)
            folder.with_suffix(".finished").touch()
        system.open(folder)
    stops = function_words("en")
    found = (re.findall(r"\b([a-z]{3,}) ([a-z]{3,}) ([a-z]{7,})\b", text) for text in work.whole)
    triples = list(dict.fromkeys(own for some in found for own in some if stops.isdisjoint(own)))
    forms = {
        "Plain": "{0} {1} {2}",
        "A phrase of two words": '"{1} {2}"',
        "A phrase of three": '"{0} {1} {2}"',
        "A prefix": "{0} {1} {2:.5}*",
        "A typo": "{0} {1} {3}",
    }
    rows = []
    for name, form in forms.items():
        queries = [form.format(a, b, c, c[:3] + "q" + c[4:]) for a, b, c in triples[:600]]
        times, theirs.has_typos = [], "{3}" in form
        for system in ours, theirs:
            system.search_one(queries[:100])
            times.append(seconds(system.search_one, queries[100:]) / len(queries[100:]))
        rows.append([name, *(f"{1e3 * time:.2f}" for time in times)])
    print(table([f"Milliseconds a query, {work.size:,} documents", "hvsm", "tantivy"], rows))


class TantivyOperators(Tantivy):
    """It is told which word has the typo, and allows it one edit, as hvsm tries first."""

    has_typos = False

    def _hits(self, text, k):
        from tantivy import Occur, Query

        (start, _, last), schema = text.rpartition(" "), self._index.schema
        if self.has_typos:
            extra = Query.fuzzy_term_query(schema, "text", _ENGLISH.stemWord(last), 1)
        elif last.endswith("*"):
            extra = Query.regex_query(schema, "text", last[:-1] + ".*")
        else:
            start, extra = text, None
        query = self._index.parse_query(start, ["text"])
        if extra:
            query = Query.boolean_query([(Occur.Should, query), (Occur.Should, extra)])
        return query, self._searcher.search(query, k, count=False).hits


def main() -> None:
    parts = {part.__name__: part for part in (cases, judged, languages, names, settings, operators)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments.add_argument("--cases", type=Path, default=Path("../shared/cases/search.jsonl"))
    arguments.add_argument("--encoder", help="Also these vectors: hf:Xenova/all-MiniLM-L6-v2, say.")
    arguments.add_argument("--package", default="sklearn", help="Whose names are searched for.")
    arguments.add_argument("--size", choices=SYNTHETIC, default="1m")
    arguments.add_argument("--indexes", type=Path, help="Keep and reuse the large indexes here.")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        collection = cache(lambda name: Collection(options, name))
        for name in options.only:
            parts[name](options, collection)


if __name__ == "__main__":
    main()
