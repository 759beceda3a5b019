"""What word vectors and `search --expand` gain and cost."""

import re
from collections import defaultdict
from tempfile import TemporaryDirectory

import ir_measures

from benchmarks.corpora import load, parser
from benchmarks.timing import seconds
from hvsm import Document, Index
from hvsm.corpus import read_qrels

ROUNDS = 3
_QUOTATION = re.compile(r"\s*\w{0,3}[>|:#]|.*(writes|wrote):|In article")
_SUBJECT = re.compile(r"^Subject: (?:re: *)*(.*)", re.MULTILINE | re.IGNORECASE)


def judged(data):
    for name in ("cranfield", "npl"):
        queries = {query.id: query.text for query in load(data, name, "queries")}
        yield name, load(data, name, "corpus"), queries, read_qrels(data / name / "qrels.txt")


def threads(data, groups, length):
    """A thread's subject should find its posts, without their headers and quotations."""
    documents, members = [], defaultdict(dict)
    for post in load(data, "20news", "train"):
        head, _, body = post.text.partition("\n\n")
        words = " ".join(line for line in body.split("\n") if not _QUOTATION.match(line)).split()
        if post.id.startswith(groups) and len(words) >= 15:
            documents.append(Document(id=post.id, text=" ".join(words[:length])))
            members[_SUBJECT.search(head)[1].lower().strip()][post.id] = 1
    qrels = {s: ids for s, ids in members.items() if 4 <= len(ids) <= 50 and len(s.split()) >= 3}
    return documents, {subject: subject for subject in qrels}, qrels


def headlines(data):
    """The headline of a story that is left out should find the stories with the same topics."""
    stories = load(data, "reuters", "train")
    stories = [s for s in stories if len(s.text) > 200 and {"earn", "acq"}.isdisjoint(s.labels)]
    documents, members = [], defaultdict(dict)
    for story in (story for number, story in enumerate(stories) if number % 4):
        documents.append(Document(id=story.id, text=story.text.partition("\n")[2]))
        members[frozenset(story.labels)][story.id] = 1
    asked = [story for story in stories[::4] if 3 <= len(members[frozenset(story.labels)]) <= 60]
    queries = {story.id: story.text.partition("\n")[0] for story in asked}
    return documents, queries, {story.id: members[frozenset(story.labels)] for story in asked}


def tuning(data):
    """The tasks on which the settings were chosen, made from training splits."""
    yield "technical threads", *threads(data, ("sci", "comp"), 300)
    yield "short threads", *threads(data, ("rec", "talk", "alt", "soc"), 50)
    yield "headlines", *headlines(data)


def ndcg(index, queries, qrels, **options) -> float:
    found = index.search_batch(queries.values(), **options)
    run = {q: {hit.id: hit.score for hit in hits} for q, hits in zip(queries, found, strict=True)}
    return ir_measures.calc_aggregate([ir_measures.nDCG @ 10], qrels, run)[ir_measures.nDCG @ 10]


def rate(index, queries, qrels, **options) -> float:
    asked = list(queries.values()) * (2000 // len(queries) + 1)
    return len(asked) / min(seconds(index.search_batch, asked, **options) for _ in range(ROUNDS))


def compare(options, tasks, measure, style):
    print("| Collection | Vectors | Plain | Expanded |\n|---|---|--:|--:|")
    for name, documents, queries, qrels in tasks(options.data):
        for vectors in (None, *options.vectors):
            with TemporaryDirectory() as folder, Index.create(folder, vectors=vectors) as index:
                index.add(documents)
                plain, expanded = (measure(index, queries, qrels, expand=e) for e in (False, True))
                print(f"| {name} | {vectors or 'none'} | {plain:{style}} | {expanded:{style}} |")


def indexing(options):
    """The best of three, so pretrained vectors come from their cache."""
    posts, times = load(options.data, "20news", "train"), defaultdict(list)

    def build(folder, vectors):
        with Index.create(folder, vectors=vectors) as index:
            index.add(posts)

    for _ in range(ROUNDS):
        for vectors in (None, *options.vectors):
            with TemporaryDirectory() as folder:
                times[vectors].append(seconds(build, folder, vectors))
    print("| Vectors | Seconds | Ratio |\n|---|--:|--:|")
    for vectors, own in times.items():
        print(f"| {vectors or 'none'} | {min(own):.2f} | {min(own) / min(times[None]):.1f} |")


def main():
    jobs = {
        "tuning": lambda options: compare(options, tuning, ndcg, ".3f"),
        "quality": lambda options: compare(options, judged, ndcg, ".3f"),
        "speed": lambda options: compare(options, judged, rate, ",.0f"),
        "indexing": indexing,
    }
    arguments = parser(__doc__)
    arguments.add_argument("job", choices=jobs)
    arguments.add_argument("--vectors", nargs="*", default=["corpus", "spacy:en_core_web_lg"])
    options = arguments.parse_args()
    jobs[options.job](options)


if __name__ == "__main__":
    main()
