"""hvsm and its peers behind the same few verbs, each at its best and on every core.

`index` writes rows of id, text and perhaps label to a folder, and `open` reads that folder. Every
other verb takes a list of texts, and returns the system's own results beside the ids or labels
that it read from them. A system has only the verbs that it is compared on. Imports wait until a
system is used, so that its process holds no other.
"""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.timing import seconds
from hvsm.analysis.languages import ENGLISH, function_words
from hvsm.compiled import core_count

CORES = core_count()
NEIGHBORS, TOP = 30, 10
STOP_WORDS = sorted(word for word in function_words(ENGLISH) if word.isalpha())


class System:
    name: str
    largest = float("inf")  # The most documents that it is run on.
    adds = False  # Whether `index` can commit after every `per_write` rows.
    learns = False  # Whether `index` needs labels, and is training rather than indexing.


def _writes(rows, per_write: int | None):
    rows = iter(rows)
    for first in rows:
        yield (row for part in ([first], islice(rows, per_write and per_write - 1)) for row in part)


def _save(folder: Path, value) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "saved.pickle").write_bytes(pickle.dumps(value))


def _load(folder: Path):
    return pickle.loads((folder / "saved.pickle").read_bytes())


class _Hvsm(System):
    vectors = None

    def index(self, rows, folder: Path, per_write=None):
        from hvsm import Document, Index
        from hvsm.model.model import shared_analyzer

        shared_analyzer.cache_clear()  # Or it would remember the words of the last round.
        with Index.create(folder, vectors=self.vectors) as index:
            for part in _writes(rows, per_write):
                index.add(
                    Document(id=row["id"], text=row["text"], labels=row.get("label", ()))
                    for row in part
                )
            if self.learns:
                index.fit()

    def open(self, folder: Path):
        from hvsm import Index

        self._index = Index.open(folder)

    def _labels(self, texts):
        results = self._index.classify_batch(texts)
        return results, [result.label for result in results]


class Hvsm(_Hvsm):
    name, adds = "hvsm", True

    def search(self, texts):
        return self._read(self._index.search_batch(texts, TOP))

    def search_one(self, texts):
        return self._read([self._index.search(text, TOP) for text in texts])

    def snippets(self, texts):
        found = [self._index.search(text, TOP) for text in texts]
        return found, [[(hit.id, hit.snippet, hit.highlights) for hit in hits] for hits in found]

    def neighbors(self, texts):
        return self._read(self._index.similar_batch(texts, NEIGHBORS))

    vote = _Hvsm._labels

    def _read(self, found):
        return found, [[hit.id for hit in hits] for hits in found]


class HvsmWords(Hvsm):
    name, vectors = "hvsm-words", "none"


class HvsmFitted(_Hvsm):
    name, learns, largest = "hvsm-fitted", True, 20_000
    classify = _Hvsm._labels


class _Ranker(System):
    def search(self, texts):
        return self._top(texts, TOP, CORES)

    def search_one(self, texts):
        found = [self._top([text], TOP, 1) for text in texts]
        return found, [ids for _, (ids,) in found]

    def neighbors(self, texts):
        return self._top(texts, NEIGHBORS, CORES)


def _vote(labels, rows, scores):
    """Each query's label by its neighbours' scores to the fourth power, as hvsm votes."""
    names, numbers = labels
    cells = numbers[rows] + len(names) * np.arange(len(rows))[:, None]
    votes = np.bincount(cells.ravel(), scores.ravel() ** 4, len(rows) * len(names))
    return names[votes.reshape(len(rows), -1).argmax(axis=1)].tolist()


def _columns(rows):
    """The ids, the texts, and the labels as (names, each row's number)."""
    ids, texts, labels = zip(*((r["id"], r["text"], r.get("label", "")) for r in rows), strict=True)
    return np.array(ids, object), list(texts), np.unique(labels, return_inverse=True)


class Bm25s(_Ranker):
    name = "bm25s"

    def _new_tokenizer(self):
        import bm25s
        import Stemmer

        return bm25s.tokenization.Tokenizer(
            stopwords=STOP_WORDS, stemmer=Stemmer.Stemmer("english")
        )

    def index(self, rows, folder: Path):
        import bm25s

        (ids, texts, labels), tokenizer = _columns(rows), self._new_tokenizer()
        tokens = tokenizer.tokenize(texts, return_as="tuple", show_progress=False)
        # Each instance compiles its own functions, so the warm one is kept.
        if not hasattr(self, "_model"):
            self._model = bm25s.BM25(backend="numba", csc_backend="scipy")
        self._model.index(tokens, show_progress=False)
        self._model.save(folder, show_progress=False)
        tokenizer.save_vocab(folder)
        _save(folder, (ids, labels))

    def open(self, folder: Path):
        import bm25s

        self._model = bm25s.BM25.load(folder, backend="numba", show_progress=False)
        self._tokenizer = self._new_tokenizer()
        self._tokenizer.load_vocab(folder)
        self._ids, self._labels = _load(folder)

    def _retrieve(self, texts, k, threads):
        tokens = self._tokenizer.tokenize(texts, update_vocab=False, show_progress=False)
        return self._model.retrieve(tokens, k=k, n_threads=threads, show_progress=False)

    def _top(self, texts, k, threads):
        found = self._retrieve(texts, k, threads)
        return found, self._ids[found.documents].tolist()

    def vote(self, texts):
        found = self._retrieve(texts, NEIGHBORS, CORES)
        return found, _vote(self._labels, *found)


class Tantivy(System):
    """It stores texts and positions, as hvsm has texts and phrases. A fast field finds the ids."""

    name, adds = "tantivy", True

    def _register(self, index):
        from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

        analyzer = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
        analyzer = analyzer.filter(Filter.custom_stopword(STOP_WORDS))
        index.register_tokenizer("english", analyzer.filter(Filter.stemmer("english")).build())
        return index

    def index(self, rows, folder: Path, per_write=None):
        import tantivy

        schema, ids = tantivy.SchemaBuilder(), []
        schema.add_integer_field("row", fast=True)
        schema.add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
        schema.add_text_field("text", stored=True, tokenizer_name="english")
        folder.mkdir()
        index = self._register(tantivy.Index(schema.build(), str(folder)))
        writer = index.writer(512_000_000, CORES)
        for part in _writes(rows, per_write):
            for row in part:
                writer.add_document(tantivy.Document(row=len(ids), id=row["id"], text=row["text"]))
                ids.append(row["id"])
            writer.commit()
        writer.wait_merging_threads()
        _save(folder, ids)

    def open(self, folder: Path):
        import tantivy

        self._index, self._ids = self._register(tantivy.Index.open(str(folder))), _load(folder)
        self._searcher, self._pool = self._index.searcher(), ThreadPoolExecutor(CORES)

    def _hits(self, text, k):
        words = re.sub(r"[\W_]+", " ", text.lower())
        query, _ = self._index.parse_query_lenient(words, ["text"])  # It takes stop words alone.
        return query, self._searcher.search(query, k, count=False).hits

    def search_one(self, texts, k=TOP):
        found, ids = [self._hits(text, k)[1] for text in texts], []
        for hits in found:
            rows = self._searcher.fast_field_values("row", [address for _, address in hits])
            ids.append([self._ids[row] for row in rows])
        return found, ids

    def search(self, texts, k=TOP):
        size = -(-len(texts) // (4 * CORES))
        shares = [texts[first : first + size] for first in range(0, len(texts), size)]
        found = list(self._pool.map(lambda own: self.search_one(own, k), shares))
        return found, [ids for _, share in found for ids in share]

    def neighbors(self, texts):
        return self.search(texts, NEIGHBORS)

    def snippets(self, texts):
        from tantivy import SnippetGenerator

        found, shown = [self._hits(text, TOP) for text in texts], []
        for query, hits in found:
            maker = SnippetGenerator.create(self._searcher, query, self._index.schema, "text")
            documents = [self._searcher.doc(address) for _, address in hits]
            made = [(own["id"][0], maker.snippet_from_doc(own)) for own in documents]
            shown.append([(id_, own.fragment(), own.highlighted()) for id_, own in made])
        return found, shown


class Pisa(_Ranker):
    """Quantised scores, its own k1 and b, and the algorithm that is fastest in the warm-up."""

    name = "PISA"

    def open(self, folder: Path):
        from pyterrier_pisa import PisaIndex, stopwords

        stopwords._STOPWORDS["terrier"] = STOP_WORDS  # Its retrievers take only a named list.
        self._index = PisaIndex(str(folder), text_field="text", stops="terrier", threads=CORES)
        self._retrievers = {}

    def index(self, rows, folder: Path):
        self.open(folder)
        self._index.index({"docno": row["id"], "text": row["text"]} for row in rows)
        self._index.bm25(precompute_impact=True)  # This writes the compressed index.

    def _top(self, texts, k, threads):
        import pandas

        queries = pandas.DataFrame({"qid": list(map(str, range(len(texts)))), "query": texts})
        if (k, threads) not in self._retrievers:
            options = {"num_results": k, "threads": threads, "precompute_impact": True}
            names = ("maxscore", "block_max_wand", "block_max_maxscore")
            rivals = [self._index.bm25(query_algorithm=name, **options) for name in names]
            times = [min(seconds(rival.transform, queries) for _ in range(2)) for rival in rivals]
            self._retrievers[k, threads] = rivals[times.index(min(times))]
        found, ids = self._retrievers[k, threads].transform(queries), [[] for _ in texts]
        for query, id_ in zip(found["qid"].tolist(), found["docno"].tolist(), strict=True):
            ids[int(query)].append(id_)
        return found, ids


def _tfidf(**options):
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **options)


class SparseDotTopn(System):
    name = "sparse_dot_topn"

    def index(self, rows, folder: Path):
        (ids, texts, _), tfidf = _columns(rows), _tfidf(stop_words=STOP_WORDS)
        postings = tfidf.fit_transform(texts).T.tocsr()
        _save(folder, (ids, tfidf, postings))

    def open(self, folder: Path):
        self._ids, self._tfidf, self._postings = _load(folder)

    def neighbors(self, texts):
        from sparse_dot_topn import sp_matmul_topn

        queries = self._tfidf.transform(texts)
        found = sp_matmul_topn(queries, self._postings, NEIGHBORS, n_threads=CORES, sort=True)
        return found, np.split(self._ids[found.indices], found.indptr[1:-1])


class LinearSvc(System):
    """A pipeline with the features and the C that do best on a fifth of the training split.

    Character n-grams are tried on short texts only: on long ones they take minutes to make.
    """

    name, learns, largest = "LinearSVC", True, 20_000

    def _features(self, texts):
        from sklearn.pipeline import make_union

        yield _tfidf(stop_words=STOP_WORDS)
        yield _tfidf(ngram_range=(1, 2))
        if sum(map(len, texts)) < 500 * len(texts):
            characters = _tfidf(analyzer="char_wb", ngram_range=(2, 5))
            yield make_union(_tfidf(ngram_range=(1, 2)), characters)

    def index(self, rows, folder: Path):
        from sklearn.model_selection import train_test_split
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        _, texts, (names, numbers) = _columns(rows)
        labels, tried = names[numbers], []
        fit, held, fit_labels, held_labels = train_test_split(
            texts, labels, test_size=0.2, random_state=0
        )
        for features in self._features(texts):
            x, held_x = features.fit_transform(fit), features.transform(held)
            for svm in (LinearSVC(C=c, random_state=0) for c in (0.3, 1, 3)):
                tried.append((svm.fit(x, fit_labels).score(held_x, held_labels), features, svm))
        _, *steps = max(tried, key=lambda own: own[0])
        _save(folder, make_pipeline(*steps).fit(texts, labels))

    def open(self, folder: Path):
        self._pipeline = _load(folder)

    def classify(self, texts):
        labels = self._pipeline.predict(texts)
        return labels, labels.tolist()


class MiniLm(System):
    """all-MiniLM-L6-v2 in int8 on ONNX Runtime, on 256 tokens, with an exact scan."""

    name, largest = "MiniLM", 20_000

    def __init__(self):
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

        repository, options = "Xenova/all-MiniLM-L6-v2", onnxruntime.SessionOptions()
        options.intra_op_num_threads = CORES
        weights = hf_hub_download(repository, "onnx/model_quantized.onnx")
        self._session = onnxruntime.InferenceSession(weights, options)
        tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()

    def _encode(self, texts):
        pieces = [list(self._tokenizer.encode(text).ids) for text in texts]
        pieces = [own[:-1][:255] + own[-1:] for own in pieces]
        order, vectors = np.argsort(list(map(len, pieces))), np.empty((len(texts), 384), "f4")
        for rows in np.array_split(order, -(-len(texts) // 16)):  # Like lengths need no padding.
            ids = np.zeros((len(rows), len(pieces[rows[-1]])), np.int64)
            for place, row in enumerate(rows):
                ids[place, : len(pieces[row])] = pieces[row]
            mask = (ids > 0).astype(np.int64)
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            vectors[rows] = np.einsum("btw,bt->bw", self._session.run(None, inputs)[0], mask)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def index(self, rows, folder: Path):
        ids, texts, labels = _columns(rows)
        _save(folder, (ids, labels, self._encode(texts)))

    def open(self, folder: Path):
        self._ids, self._labels, self._vectors = _load(folder)

    def _nearest(self, texts, k):
        cosines = self._encode(texts) @ self._vectors.T
        rows = np.argpartition(-cosines, k, axis=1)[:, :k]
        rows = np.take_along_axis(rows, np.argsort(-np.take_along_axis(cosines, rows, 1)), 1)
        return rows, np.take_along_axis(cosines, rows, 1)

    def search(self, texts):
        found = self._nearest(texts, TOP)
        return found, self._ids[found[0]].tolist()

    def vote(self, texts):
        rows, cosines = self._nearest(texts, NEIGHBORS)
        return rows, _vote(self._labels, rows, cosines**4)  # Its cosines lie close together.


SYSTEMS = {
    system.name: system
    for system in (
        *(Hvsm, HvsmWords, HvsmFitted),
        *(Bm25s, Tantivy, Pisa, SparseDotTopn, LinearSvc, MiniLm),
    )
}
