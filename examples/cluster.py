"""Cluster a labelled corpus with KMeans, on hyper-vectors and on TF-IDF, and compare their NMI.

python examples/cluster.py [SOURCE] [--seeds N]
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score

from hvsm import HvsmError, HyperVectorizer
from hvsm.corpus import read_documents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default=Path(__file__).with_name("articles.jsonl"))
    parser.add_argument("--seeds", type=int, default=10, help="how many runs to average")
    arguments = parser.parse_args()
    try:
        documents = list(read_documents(arguments.source))
    except HvsmError as error:
        parser.error(str(error))
    if arguments.seeds < 1 or not documents or not all(d.labels for d in documents):
        parser.error("give one seed or more, and documents that all have a label")
    texts, labels = [d.text for d in documents], [d.labels[0] for d in documents]
    clusters = len(set(labels))
    print(f"{len(texts):,} documents, {clusters} clusters, {arguments.seeds} seeds")

    # A term of one document brings no two together, so all sides drop those.
    vectorizers = {
        "TF-IDF": TfidfVectorizer(sublinear_tf=True, stop_words="english", min_df=2),
        "TF-IDF of stems": HyperVectorizer(alpha={"word": 1}, min_df=2),
        "Hyper-vectors": HyperVectorizer(min_df=2),
    }
    for name, vectorizer in vectorizers.items():
        rows = vectorizer.fit_transform(texts)
        runs = [KMeans(clusters, random_state=seed).fit(rows) for seed in range(arguments.seeds)]
        scores = [normalized_mutual_info_score(labels, run.labels_) for run in runs]
        print(f"{name:16} NMI {np.mean(scores):.3f} ± {np.std(scores):.3f}")

    print("\nThe heaviest terms of the largest hyper-vector clusters, `word` aside:")
    names, best = vectorizer.get_feature_names_out(), min(runs, key=lambda run: run.inertia_)
    tagged = [not name.startswith("word:") for name in names]
    sizes = np.bincount(best.labels_)
    for cluster in np.argsort(-sizes)[:10]:
        heaviest = names[tagged][np.argsort(-best.cluster_centers_[cluster, tagged])[:5]]
        print(f"{sizes[cluster]:6,}  {', '.join(heaviest)}")


if __name__ == "__main__":
    main()
