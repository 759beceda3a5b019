"""The H-VSM paper's Tables 1 to 4 on r52, and what each part of hvsm adds.

python -m benchmarks.paper [2 | 4 | ablation]
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.corpora import load, parser, texts
from hvsm.analysis import Analysis
from hvsm.classification.classifier import classify
from hvsm.classification.svm import Features, Kernel
from hvsm.learning.svm_training import SvmSettings, features_of, select_terms, train
from hvsm.model import Model, Settings
from hvsm.progress import silent
from hvsm.space.alpha import PARTS_OF_SPEECH
from hvsm.space.counts import Block
from hvsm.space.terms import dimension_of
from hvsm.stores.memory import MemorySnapshot

FREQUENCIES = {"BIN": "binary", "NOM": "nominal", "SMART": "smart"}
POLYNOMIAL = [(f"P{d}", Kernel("polynomial", d), tf) for d in (1, 2, 3, 4) for tf in FREQUENCIES]
GAUSSIAN = [
    (f"C{width}", Kernel("gaussian", width=width), tf)
    for width in (1.0, 1.3, 1.8, 2.1)
    for tf in ("BIN", "SMART")
]
SELECTED = 1309
COST = 3.0
RIDGE = {"ridge": 0.3, "neighbors": 200, "max_terms": 128}


class Corpus:
    def __init__(self, data: Path, name: str):
        training, self.test = load(data, name, "train"), load(data, name, "test")
        model = Model.start(Analysis(), "smart")
        matrix = model.analyzer.count(texts(training)).matrix()
        self.block = Block(matrix, [document.labels for document in training])
        self.counts = model.analyzer.count(texts(self.test))
        self.model = model.recount(lambda: [self.block])

    def accuracy(self, labels) -> float:
        return 100 * np.mean([d.labels == (x,) for d, x in zip(self.test, labels, strict=True)])

    def svm(self, features: Features, kernel: Kernel) -> float:
        names = list(self.model.summary.labels)
        svm = train(self.block, None, names, features, kernel, COST)
        return self.accuracy(names[n] for n in svm.shares(self.counts).numbers[:, 0])

    def plain_features(self, alpha, count: int | None) -> Features:
        """As in the paper, a coordinate is α times the term frequency, with no term weight."""
        weights = np.array(self.model.scoring("classify", alpha).alpha, np.float32)
        terms = select_terms(self.block, weights, count)
        return Features(terms, np.append(weights[dimension_of(terms.keys)], np.float32(0)), "smart")


def row(*cells) -> None:
    shown = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def compare(corpus: Corpus, number: int, alpha: str, count: int | None) -> None:
    flat, split = (corpus.plain_features(own, count) for own in ("word=1", alpha))
    print(f"\nTable {number - 1}: {len(split.terms):,} terms by part of speech")
    sizes = np.bincount(dimension_of(split.terms.keys))
    for name in PARTS_OF_SPEECH:
        size = sizes[corpus.model.dimensions.index(name)]
        row(name, f"{size:,}", f"{size / len(split.terms):.1%}")
    print(f"\nTable {number}: accuracy of VSM ({len(flat.terms):,} terms) and H-VSM")
    for family in (POLYNOMIAL, GAUSSIAN):
        results = []
        for name, kernel, tf in family:
            results.append(
                [corpus.svm(replace(own, tf=FREQUENCIES[tf]), kernel) for own in (flat, split)]
            )
            row(name, tf, *results[-1])
        vsm, hvsm = np.mean(results, axis=0)
        row("Average", "", vsm, hvsm, f"{hvsm - vsm:+.2f}")


def ablate(corpus: Corpus) -> None:
    starting = corpus.model.alpha("classify")
    five = {name: starting[name] for name in PARTS_OF_SPEECH}
    steps = {
        "Stems alone, IDF": ({"word": 1.0}, {"weighting": "idf"}),
        "Five parts of speech in their place": (five, {"weighting": "idf"}),
        "Stems and parts of speech": (five | {"word": 1.0}, {"weighting": "idf"}),
        "With phrases": (starting, {"weighting": "idf"}),
        "With the KL weight": (starting, {}),
        "With the ridge vote": (starting, RIDGE),
        "With lead 2": (starting, RIDGE | {"lead": 2.0}),
        "The ridge vote and KL weight on stems alone": ({"word": 1.0}, RIDGE),
    }
    documents = MemorySnapshot(corpus.model, corpus.block.matrix.flat(), corpus.block.labels)
    for name, (alpha, choices) in steps.items():
        settings = Settings(alpha={"classify": dict.fromkeys(starting, 0.0) | alpha}, **choices)
        model = replace(corpus.model, settings=settings).recount(documents.blocks)
        results = classify(documents.under(model), texts(corpus.test), silent)
        features = features_of(model, corpus.block, SvmSettings(alpha=alpha, lead=settings.lead))
        row(name, corpus.accuracy(r.label for r in results), corpus.svm(features, Kernel()))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("part", nargs="?", choices=["2", "4", "ablation"])
    given = arguments.parse_args()
    r52 = Corpus(given.data, "r52")
    if given.part in (None, "2"):
        compare(r52, 2, "equal", None)
    if given.part in (None, "4"):
        compare(r52, 4, "paper", SELECTED)
    if given.part in (None, "ablation"):
        for name, corpus in (("r52", r52), ("20news", Corpus(given.data, "20news"))):
            print(f"\nAblation on {name}: accuracy of kNN and the linear SVM")
            ablate(corpus)


if __name__ == "__main__":
    main()
