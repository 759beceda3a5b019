"""From a folded spelling to its key: without accents and inner signs, and then stemmed."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import Stemmer

from hvsm.analysis import english
from hvsm.analysis.folding import unaccented
from hvsm.analysis.languages import DECIMAL_COMMA, ENDINGS, ENGLISH, SNOWBALL
from hvsm.analysis.tagged import CONNECTIVE, CONTENT, DECISIVE, FUNCTION, HOMOGRAPH, PARTICLE
from hvsm.arrays import Array, Keys
from hvsm.space.terms import stem_keys, variant_of

# Signs inside a name, but not those between digits: 3.8.2 is not 382, nor 1/2 twelve.
_INNER_SIGNS = re.compile(r"[-_'&./:@](?<=[^\n_.-].)(?<!\nn')(?:(?<!\d.)|(?!\d))[_:]?(?=[^\n_])")
# Between digits, a hyphen is optional in a part number or a telephone number, but not in 1-2.
_NUMBER_HYPHENS = re.compile(r"-(?<=\d-)(?:(?<=[^\n]{3}-)|(?=\d[^\n]{3}))")
_ADDRESS = re.compile(r"[/:@]|\.\D")
_KINDS = {
    DECISIVE: english.DECISIVE,
    PARTICLE: english.PARTICLES,
    HOMOGRAPH: english.HOMOGRAPHS,
    CONNECTIVE: english.CONNECTIVES,
}


class Stems:
    """The rules of one language. It has a stemmer, which one thread may use at a time."""

    def __init__(
        self, language: str, function_words: Iterable[str], dropped: Iterable[str]
    ) -> None:
        self._stemmer = Stemmer.Stemmer(SNOWBALL[language], 0) if language in SNOWBALL else None
        self._endings = [(re.compile(f"(?m){a}"), b) for a, b in ENDINGS.get(language, ())]
        group, point = (r"\.", ",") if language in DECIMAL_COMMA else (",", r"\.")
        # Signs between thousands, and cents that are zero.
        self._idle_digits = re.compile(rf"{group}(?<=\d.)(?=\d\d\d(?!\d))|{point}(?<=\d.)00(?=\n)")
        self._bases = english.BASE_FORMS if language == ENGLISH else {}
        self._flags = dict.fromkeys(function_words, FUNCTION)
        for flag, words in _KINDS.items():
            for word in self._flags.keys() & words.split() if language == ENGLISH else ():
                self._flags[word] |= flag
        self._function_stems = {unaccented(word) for word in self._flags}
        self._flags |= dict.fromkeys(["", *dropped], 0)

    def describe(self, folded: str) -> tuple[list[str], Keys, Array]:
        """For each line: what the list of words keeps of it, its key, and its flags."""
        spellings, plain = folded.split("\n")[:-1], self._plain(folded)
        keys = stem_keys(self._stems(plain))
        flags = np.array([self._flags.get(word, CONTENT) for word in spellings], np.uint16)
        flags[keys == 0] = 0
        keys |= variant_of(stem_keys(spellings))
        keys[flags == 0] = 0
        listed = [
            word if flag and (spelling.isalnum() or not _ADDRESS.search(spelling)) else ""
            for word, spelling, flag in zip(plain, spellings, flags.tolist(), strict=True)
        ]
        return listed, keys, flags

    def plain(self, words: Sequence[str]) -> list[str]:
        """Folded words as the list of words spells them."""
        return self._plain("\n".join([*words, ""]))

    def stems(self, words: Sequence[str]) -> list[str]:
        return self._stems(self.plain(words))

    def _plain(self, lines: str) -> list[str]:
        # Whole batches of lines go through each pattern, which spares a call for each word.
        lines = self._idle_digits.sub("", "\n" + unaccented(lines))
        return _NUMBER_HYPHENS.sub("", _INNER_SIGNS.sub("", lines)).split("\n")[1:-1]

    def _stems(self, plain: list[str]) -> list[str]:
        words = list(map(self._bases.get, plain, plain))
        if self._stemmer is None or not words:
            return words
        spelled = words
        for ending, accented in self._endings:
            spelled = ending.sub(accented, "\n".join(spelled)).split("\n")
        stems: list[str] = self._stemmer.stemWords(spelled)
        if self._endings:
            stems = unaccented("\n".join(stems)).split("\n")
        kept = self._function_stems
        return [w if w in kept or not stem else stem for w, stem in zip(words, stems, strict=True)]


def stemmer_version() -> str:
    return "Snowball " + re.split(r"\.\d+$", Stemmer.version())[0]
