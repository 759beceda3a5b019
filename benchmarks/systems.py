"""hvsm and its peers behind the same few verbs, each at its fastest and on every core.

Rows are dictionaries with id, text and label. A system has only the verbs that it is compared on.
Imports wait until a system is used, so that its process holds no other.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.timing import seconds
from hvsm.compiled import core_count

CORES = core_count()
NEIGHBORS, TOP = 30, 10


class Hvsm:
    name = "hvsm"

    def index(self, rows, folder: Path):
        from hvsm import Document, Index
        from hvsm.model.model import shared_analyzer

        shared_analyzer.cache_clear()  # Or it would remember the words of the last round.
        self._index = Index.create(folder)
        self._index.add(Document(id=r["id"], text=r["text"], labels=r["label"]) for r in rows)

    def search(self, texts):
        return self._index.search_batch(texts, TOP)

    def search_one(self, text):
        return self._index.search(text, TOP)

    def neighbors(self, texts):
        return self._index.similar_batch(texts, NEIGHBORS)

    def classify(self, texts):
        return self._index.classify_batch(texts)


class _Ranker:
    def search(self, texts):
        return self._top(texts, TOP)

    def search_one(self, text):
        return self._top([text], TOP, threads=1)

    def neighbors(self, texts):
        return self._top(texts, NEIGHBORS)


class Bm25s(_Ranker):
    name = "bm25s"

    def index(self, rows, folder: Path):
        import bm25s
        import Stemmer

        self._tokenizer = bm25s.tokenization.Tokenizer(stemmer=Stemmer.Stemmer("english"))
        texts = [row["text"] for row in rows]
        tokens = self._tokenizer.tokenize(texts, return_as="tuple", show_progress=False)
        # Each instance compiles its own functions, so the warm one is kept.
        if not hasattr(self, "_model"):
            self._model = bm25s.BM25(backend="numba", csc_backend="scipy")
        self._model.index(tokens, show_progress=False)
        self._model.save(folder, show_progress=False)

    def _top(self, texts, k, threads=CORES):
        tokens = self._tokenizer.tokenize(texts, update_vocab=False, show_progress=False)
        return self._model.retrieve(tokens, k=k, n_threads=threads, show_progress=False)


class Tantivy:
    """It keeps no text and no positions, and answers with addresses in place of ids."""

    name = "tantivy"

    def index(self, rows, folder: Path):
        import tantivy
        from tantivy import Filter

        schema = tantivy.SchemaBuilder()
        schema.add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
        schema.add_text_field("text", tokenizer_name="english", index_option="freq")
        analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
        for step in (Filter.lowercase(), Filter.stopword("english"), Filter.stemmer("english")):
            analyzer = analyzer.filter(step)
        folder.mkdir()
        self._index = tantivy.Index(schema.build(), str(folder))
        self._index.register_tokenizer("english", analyzer.build())
        writer = self._index.writer(512_000_000, CORES)
        for row in rows:
            writer.add_document(tantivy.Document(id=row["id"], text=row["text"]))
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()
        self._searcher = self._index.searcher()

    def search_one(self, text, k=TOP):
        query = self._index.parse_query(re.sub(r"[\W_]+", " ", text.lower()), ["text"])
        return self._searcher.search(query, k, count=False).hits

    def search(self, texts, k=TOP):
        shares = [texts[core::CORES] for core in range(CORES)]
        with ThreadPoolExecutor(CORES) as pool:
            return list(pool.map(lambda own: [self.search_one(text, k) for text in own], shares))

    def neighbors(self, texts):
        return self.search(texts, NEIGHBORS)


class Pisa(_Ranker):
    """Quantised scores, and whichever algorithm is fastest on the warm-up queries."""

    name = "PISA"

    def index(self, rows, folder: Path):
        from pyterrier_pisa import PisaIndex

        self._index = PisaIndex(str(folder), text_field="text", threads=CORES)
        self._index.index({"docno": row["id"], "text": row["text"]} for row in rows)
        self._index.bm25(precompute_impact=True)  # This writes the compressed index.
        self._retrievers = {}

    def _top(self, texts, k, threads=CORES):
        import pandas

        queries = pandas.DataFrame({"qid": list(map(str, range(len(texts)))), "query": texts})
        if (k, threads) not in self._retrievers:
            options = {"num_results": k, "threads": threads, "precompute_impact": True}
            names = ("maxscore", "block_max_wand", "block_max_maxscore")
            rivals = [self._index.bm25(query_algorithm=name, **options) for name in names]
            times = [min(seconds(rival.transform, queries) for _ in range(2)) for rival in rivals]
            self._retrievers[k, threads] = rivals[times.index(min(times))]
        return self._retrievers[k, threads].transform(queries)


class _TfIdf:
    def prepare(self, rows):
        import numpy as np
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._labels = []
        texts = (self._labels.append(row["label"]) or row["text"] for row in rows)
        self._tfidf = TfidfVectorizer(sublinear_tf=True, stop_words="english", dtype=np.float32)
        return self._tfidf.fit_transform(texts)


class ScikitLearn(_TfIdf):
    name = "scikit-learn"

    def prepare(self, rows):
        from sklearn.neighbors import KNeighborsClassifier

        vectors = super().prepare(rows)
        self._model = KNeighborsClassifier(NEIGHBORS, metric="cosine", n_jobs=CORES)
        self._model.fit(vectors, self._labels)

    def neighbors(self, texts):
        return self._model.kneighbors(self._tfidf.transform(texts))

    def classify(self, texts):
        return self._model.predict(self._tfidf.transform(texts))


class SparseDotTopn(_TfIdf):
    name = "sparse_dot_topn"

    def prepare(self, rows):
        self._postings = super().prepare(rows).T.tocsr()

    def neighbors(self, texts):
        from sparse_dot_topn import sp_matmul_topn

        queries = self._tfidf.transform(texts)
        return sp_matmul_topn(queries, self._postings, NEIGHBORS, n_threads=CORES, sort=True)


SYSTEMS = {s.name: s for s in (Hvsm, Bm25s, Tantivy, Pisa, ScikitLearn, SparseDotTopn)}
