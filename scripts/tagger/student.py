"""Trains the built-in tagger: softmax regression by AdaGrad, on its own earlier tags."""

import numpy as np

from hvsm.analysis import tagged
from hvsm.analysis.features import PAIR_ROWS, TAGS, UNDECIDED, WINDOW, describe_types, pair_rows
from hvsm.analysis.lexicon import Lexicon
from hvsm.arrays import bounds_of
from hvsm.compiled import kernel
from hvsm.space.terms import TermSet, code_points

# Finer tags than the five classes, since they predict their neighbours better.
TAG_SET = (
    ("NN", tagged.NOUN), ("NNS", tagged.NOUN), ("NNP NNPS", tagged.NOUN),
    ("VB", tagged.VERB), ("VBP VBZ", tagged.VERB), ("VBD", tagged.VERB), ("VBN", tagged.VERB),
    ("VBG", tagged.VERB), ("MD", tagged.VERB),
    ("JJ JJR JJS AFX", tagged.ADJECTIVE), ("RB RBR RBS WRB", tagged.ADVERB),
    ("DT PDT PRP$ WP$ POS", tagged.OTHER), ("PRP WP WDT EX", tagged.OTHER),
    ("IN RP", tagged.OTHER), ("TO", tagged.OTHER), ("", tagged.OTHER),
)  # fmt: skip
TAG_NUMBERS = {tag: number for number, (tags, _) in enumerate(TAG_SET) for tag in tags.split()}
PRONOUNS = {f"{a}{b}" for a in ("any", "some", "every", "no") for b in ("one", "body", "thing")}
FEATURES = 80_000
EPOCHS = 5
RATE, DROPOUT, SCALE = 0.48, 0.15, 24.0


def examples(rows, kinds):
    """The types, then the paragraphs' bounds in tokens and each token's type and tag."""
    texts = [text for text, _, _ in rows]
    lengths, (bounds, tokens, _, _), new = Lexicon(kinds, 1 << 20).read(texts)
    offsets = bounds_of(lengths)
    starts = [offsets[row] + start for row, (_, own, _) in enumerate(rows) for start in own]
    tags = np.array([TAG_NUMBERS.get(tag, TAGS - 1) for _, _, own in rows for tag in own], np.uint8)
    covering = np.searchsorted(starts, tokens["end"] - 1, "right") - 1
    return new, bounds, tokens["type"].copy(), tags[covering]


@kernel
def _epoch(bounds, types, tags, words, fixed, features, weights, squares, offsets, rate):
    """One pass. Each row of `weights` scores the tags; `offsets` are where its tables begin."""
    active, scores = np.empty(WINDOW * features.shape[1] + 4, np.int64), np.empty(TAGS, np.float32)
    window, mistakes = np.zeros(WINDOW, np.uint32), 0
    for row in np.random.permutation(len(bounds) - 1):
        earlier = last = TAGS - 1
        for at in range(bounds[row], bounds[row + 1]):
            if fixed[types[at]] != UNDECIDED:
                earlier, last = last, TAGS - 1
                continue
            count = 0
            for place in range(WINDOW):
                other = at + place - WINDOW // 2
                window[place] = types[other] if bounds[row] <= other < bounds[row + 1] else 0
                # Hiding the word now and then teaches the affixes to stand in for unknown ones.
                for feature in features[window[place], int(np.random.random() < DROPOUT) :]:
                    if feature >= 0:
                        active[count] = feature * WINDOW + place
                        count += 1
            for pair in pair_rows(words[window[1]], words[window[2]], words[window[3]], last):
                if np.random.random() > 2 * DROPOUT:
                    active[count] = offsets[0] + np.int64(pair)
                    count += 1
            active[count] = offsets[1] + earlier * TAGS + last
            scores[:] = 0
            for feature in active[: count + 1]:
                for tag in range(TAGS):
                    scores[tag] += weights[feature, tag]
            earlier, last = last, np.argmax(scores)
            mistakes += last != tags[at]
            scores[:] = np.exp(scores - scores[last])
            scores /= scores.sum()
            scores[tags[at]] -= 1
            if scores[tags[at]] < -0.005:
                size = (scores * scores).sum()
                for feature in active[: count + 1]:
                    squares[feature] += size
                    step = np.float32(rate / np.sqrt(squares[feature]))
                    for tag in range(TAGS):
                        weights[feature, tag] -= step * scores[tag]
    return mistakes


@kernel
def _seed():
    np.random.seed(0)


def train(rows, kinds):
    """The tagger's arrays."""
    new, bounds, types, tags = examples(rows, kinds)
    words = ["", *new.folded.split("\n")[:-1]]
    keys, fixed = describe_types(len(words) - 1, new.written, code_points(new.folded), kinds)
    keys = np.concatenate([np.zeros_like(keys[:1]), keys])
    fixed = np.append(tagged.PUNCTUATION, fixed)
    # Penn tags call "not" an adverb and "anyone" a noun; spaCy's parts of speech do not.
    is_other = np.array([word in PRONOUNS or word in ("not", "n't") for word in words])
    tags[is_other[types]] = TAGS - 1

    every = TermSet.of(keys[1:].ravel())
    uses = np.bincount(types, minlength=len(keys))[1:].repeat(keys.shape[1])
    totals = np.bincount(every.find(keys[1:].ravel()), uses)
    kept = TermSet.of(every.keys[np.argsort(-totals, kind="stable")[:FEATURES]])
    features = kept.find(keys.ravel()).reshape(keys.shape).astype(np.int64)
    features[features == len(kept)] = -1
    features[0, 1] = len(kept)

    offsets = np.cumsum([(len(kept) + 1) * WINDOW, PAIR_ROWS, TAGS * TAGS])
    weights, squares = np.zeros((offsets[-1], TAGS), np.float32), np.ones(offsets[-1], np.float32)
    _seed()
    for epoch in range(EPOCHS):
        mistakes = _epoch(
            bounds, types, tags, keys[:, 0].copy(), fixed, features, weights, squares, offsets,
            RATE * (1 - epoch / (EPOCHS + 1)),
        )  # fmt: skip
        print(f"pass {epoch + 1}: {mistakes / len(types):.2%} of tags differ", flush=True)

    rounded = np.clip(np.rint(weights * SCALE), -127, 127).astype(np.int8)
    by_feature = rounded[: offsets[0]].reshape(-1, WINDOW * TAGS)
    edge = by_feature[-1].copy()
    by_feature[-1] = 0  # The row of every feature that was not kept.
    return {
        "kinds": kinds,
        "feature_keys": kept.keys,
        "feature_buckets": kept.buckets,
        "features": by_feature,
        "break": edge,
        "pairs": rounded[offsets[0] : offsets[1]],
        "history": rounded[offsets[1] :].reshape(TAGS, TAGS, TAGS),
        "tag_classes": np.array([kind for _, kind in TAG_SET], np.uint8),
    }
