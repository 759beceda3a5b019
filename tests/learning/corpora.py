"""Seeded corpora in which it is known what there is to learn."""

import random

from hvsm import Document

ADJECTIVES = {
    "good": ["wonderful", "excellent", "beautiful", "brilliant", "delightful", "superb"],
    "bad": ["terrible", "awful", "horrible", "dreadful", "stupid", "ugly"],
}
TOPICS = {
    "farm": ["wheat", "tractor", "barn", "harvest", "cattle", "meadow"],
    "sea": ["harbour", "vessel", "sailor", "anchor", "cargo", "island"],
    "bank": ["loan", "deposit", "mortgage", "currency", "dividend", "investor"],
    "sky": ["planet", "comet", "telescope", "galaxy", "orbit", "satellite"],
}
NOUNS = [noun for nouns in TOPICS.values() for noun in nouns]


def opinions(count, seed=0, *, nouns=9, adjectives=6):
    """The adjectives tell the label; the nouns are noise."""
    chance, documents = random.Random(seed), []
    for number in range(count):
        label = chance.choice(["good", "bad"])
        things = ", the ".join(chance.sample(NOUNS, nouns))
        text = f"We saw the {things}. It was very {chance.choice(ADJECTIVES[label][:adjectives])}."
        documents.append(Document(id=f"o{number}", text=text, labels=[label]))
    return documents


def topics(count, seed=0, *, most=1, noise=2):
    """Each label, of up to `most`, gives two nouns; `noise` more come from anywhere."""
    chance, documents = random.Random(seed), []
    for number in range(count):
        labels = chance.sample(sorted(TOPICS), chance.randint(1, most))
        nouns = [noun for label in labels for noun in chance.sample(TOPICS[label], 2)]
        nouns += chance.sample(NOUNS, noise)
        text = "The " + " and the ".join(chance.sample(nouns, len(nouns))) + "."
        documents.append(Document(id=f"t{number}", text=text, labels=labels))
    return documents


def marks(index, documents, **options):
    results = index.classify_batch([document.text for document in documents], **options)
    return [set(r.labels) == set(d.labels) for r, d in zip(results, documents, strict=True)]


def accuracy(index, documents, **options):
    return sum(marks(index, documents, **options)) / len(documents)
