"""k-means for texts: started on a few latent axes and the meaning vectors, finished on the words.

The short vectors find the broad shape, where k-means on words alone gets stuck. The words then
settle the borders. The constants were chosen on the training splits of 20news, r52 and banking77.
"""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score
from sklearn.utils.extmath import randomized_svd

from hvsm.arrays import Array, Integers
from hvsm.space.dense import inverse_lengths, unit_vectors

_AXES = 60
# The length of a document's meaning vector, beside latent axes or words of length 1.
_MEANING_AT_START, _MEANING_AT_END = 1.2, 0.25
_STARTS, _ROUNDS = 2, 8
_NUMBERS_TRIED = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30)
_TRIAL_DOCUMENTS = 1500
_HANDICAP_OF_TWO = 0.9  # Most piles have two halves, which tell a reader little.

Centres = tuple[Array, Array]  # [word, cluster] and [axis of meaning, cluster]


def cluster(words: Any, meaning: Array, k: int | None) -> Centres:
    """At most k centres. The rows of both arrays have length 1 or 0, and come in random order."""
    start = _start(words, meaning)
    k = k or _number_of_clusters(start[:_TRIAL_DOCUMENTS])
    clusters = _k_means(start, k, _STARTS)
    for _ in range(_ROUNDS):
        centres = _centres(words, meaning, clusters)
        before, clusters = clusters, nearest(words, meaning, centres)[0]
        if (before == clusters).all():
            break
    return centres


def nearest(words: Any, meaning: Array, centres: Centres) -> tuple[Integers, Array]:
    """Each document's cluster, and how near it is to the centre."""
    scores = words @ centres[0] + _MEANING_AT_END * meaning @ centres[1]
    return scores.argmax(axis=1), scores.max(axis=1)


def _start(words: Any, meaning: Array) -> Array:
    axes = randomized_svd(words, min(_AXES, *words.shape), n_iter=2, random_state=0)[2]
    latent = unit_vectors(words @ axes.T)
    centred = unit_vectors(latent - latent.mean(axis=0))
    return unit_vectors(np.hstack([centred, _MEANING_AT_START * meaning]))


def _k_means(points: Array, k: int, starts: int) -> Integers:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Copies leave fewer points than k.
        means = KMeans(min(k, len(points)), n_init=starts, max_iter=30, random_state=0)
        clusters: Integers = means.fit_predict(points)
    return clusters


def _number_of_clusters(points: Array) -> int:
    """The number with the best silhouette, which says how well the clusters stand apart."""
    distances, scores = (1 - points @ points.T).clip(0), {1: 0.0}
    np.fill_diagonal(distances, 0)
    for k in _NUMBERS_TRIED:
        if k * k <= len(points) and np.ptp(clusters := _k_means(points, k, 1 + 20 // k)):
            scores[k] = silhouette_score(distances, clusters, metric="precomputed")
    return max(scores, key=lambda k: scores[k] * (_HANDICAP_OF_TWO if k == 2 else 1))


def _centres(words: Any, meaning: Array, clusters: Integers) -> Centres:
    numbers = np.unique(clusters, return_inverse=True)[1]
    members = csr_array((np.ones(len(numbers), np.float32), (numbers, np.arange(len(numbers)))))
    sums = np.hstack([(members @ words).toarray(), _MEANING_AT_END * (members @ meaning)])
    centres = np.ascontiguousarray(sums.T * inverse_lengths(sums))
    return centres[: words.shape[1]], centres[words.shape[1] :]
