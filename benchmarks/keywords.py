"""Keywords on 20 Newsgroups: the second paper's experiment, and 10 keywords against the peers'."""

import re
from collections import defaultdict
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
import orjson
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.corpora import load, parser, texts
from benchmarks.timing import seconds
from hvsm import Index
from hvsm.sklearn import KeywordVectorizer

KEYWORDS = 10
TIMED_TEXTS = 1000


def split(options):
    """With --held-out, the last 40% of each group's training posts stand in for the test split."""
    train = load(options.data, "20news", "train")
    if not options.held_out:
        return train, load(options.data, "20news", "test")
    groups, early, late = defaultdict(list), [], []
    for post in sorted(train, key=lambda post: int(post.id.split("/")[1])):
        groups[post.labels[0]].append(post)
    for posts in groups.values():
        early += posts[: len(posts) * 3 // 5]
        late += posts[len(posts) * 3 // 5 :]
    return early, late


def labels(posts):
    return [post.labels[0] for post in posts]


def micro_f1(classifier, rows, train, test) -> float:
    """`rows` are the training posts', then the test posts'. With one label each it is accuracy."""
    classifier.fit(rows[: len(train)], labels(train))
    return 100 * classifier.score(rows[len(train) :], labels(test))


def paper(options, train, test):
    vectorizer = KeywordVectorizer(vectors=options.vectors or "corpus")
    space = vectorizer.fit(texts(train), labels(train)).space_
    print("| Neighbours | Label pull | Top words | SVM | LDA |\n|--:|--:|--:|--:|--:|")
    for neighbors in options.neighbors or [vectorizer.neighbors]:
        # The two halves of `transform`, so that the sweep ranks the words only once.
        ranked = list(space.rank(texts(train + test), neighbors))
        for pull in (0, vectorizer.label_pull):
            for top_words in options.top_words:
                rows = space.embed(ranked, top_words, pull)
                classifiers = LinearSVC(dual=True, random_state=0), LinearDiscriminantAnalysis()
                svm, lda = (micro_f1(one, rows, train, test) for one in classifiers)
                print(f"| {neighbors} | {pull:g} | {top_words} | {svm:.2f} | {lda:.2f} |")


def by_hvsm(index, posts):
    return [[word.text for word in found] for found in index.keywords_batch(posts, KEYWORDS)]


def by_yake(length, posts):
    from yake import KeywordExtractor

    extract = KeywordExtractor(n=length, top=KEYWORDS).extract_keywords
    return [[word for word, _ in extract(post)] for post in posts]


def by_tfidf(vectorizer, names, posts):
    rows = vectorizer.transform(posts)
    ends = rows.indptr[1:-1]
    return [
        names[columns[np.argsort(-weights, kind="stable")[:KEYWORDS]]].tolist()
        for columns, weights in zip(
            np.split(rows.indices, ends), np.split(rows.data, ends), strict=True
        )
    ]


def extractors(options, train, folder):
    for name, posts in (
        ("hvsm", train),
        ("hvsm without labels", [type(post)(id=post.id, text=post.text) for post in train]),
    ):
        with Index.create(f"{folder}/{name}", vectors=options.vectors) as index:
            index.add(posts)
            yield name, partial(by_hvsm, index)
    for least in (1, 5):
        tfidf = TfidfVectorizer(stop_words="english", min_df=least).fit(texts(train))
        yield f"TF-IDF, min_df={least}", partial(by_tfidf, tfidf, tfidf.get_feature_names_out())
    for length in (1, 3):
        yield f"YAKE, n={length}", partial(by_yake, length)


def remembered(folder, extract, posts):
    """YAKE takes minutes, so its answers are kept, a thousand posts to a file."""
    folder.mkdir(parents=True, exist_ok=True)
    for first in range(0, len(posts), 1000):
        path = folder / f"{first}.json"
        if not path.exists():
            path.write_bytes(orjson.dumps(extract(posts[first : first + 1000])))
        yield from orjson.loads(path.read_bytes())


def quality(options, train, test):
    """A keyword may be a phrase, so the second figure allows only the first 10 words of them."""
    print("| Extractor | Words | Micro F1 | From 10 words |\n|---|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        for name, extract in extractors(options, train, folder):
            if name.startswith("YAKE"):
                kept = options.cache / f"{name}, {'held-out' if options.held_out else 'test'}"
                extract = partial(remembered, kept, extract)
            words = [
                list(dict.fromkeys(re.findall(r"\w+", " ".join(found).lower())))
                for found in extract(texts(train + test))
            ]
            scores = [
                micro_f1(make_pipeline(TfidfVectorizer(analyzer=list), LinearSVC()), r, train, test)
                for r in (words, [own[:KEYWORDS] for own in words])
            ]
            mean = np.mean(list(map(len, words)))
            print(f"| {name} | {mean:.1f} | {scores[0]:.1f} | {scores[1]:.1f} |", flush=True)


def speed(options, train, test):
    """Run it on one core, as YAKE uses no more. YAKE is slow, and gets every tenth post."""
    posts = texts(test[:: len(test) // TIMED_TEXTS][:TIMED_TEXTS])
    print("| Extractor | Posts a second |\n|---|--:|")
    with TemporaryDirectory() as folder:
        for name, extract in extractors(options, train, folder):
            extract(texts(train[:1]))
            own = posts[::10] if name.startswith("YAKE") else posts
            print(f"| {name} | {len(own) / seconds(extract, own):,.0f} |", flush=True)


def main():
    jobs = {job.__name__: job for job in (paper, quality, speed)}
    arguments = parser(__doc__)
    arguments.add_argument("job", choices=jobs)
    arguments.add_argument("--held-out", action="store_true", help="use the training split alone")
    arguments.add_argument("--vectors")
    arguments.add_argument("--neighbors", type=int, nargs="+", help="for paper")
    arguments.add_argument("--top-words", type=int, nargs="+", default=[10, 30, 100, 300, 1200])
    options = arguments.parse_args()
    jobs[options.job](options, *split(options))


if __name__ == "__main__":
    main()
