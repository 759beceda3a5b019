"""The choices that are fixed when an index is created."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict

from hvsm.analysis import Analysis, Dimensions, StopWords
from hvsm.errors import InputError
from hvsm.model import Model, Part
from hvsm.model.model import VECTORS
from hvsm.vectors import Choice, recorded_name, start

PASSAGES = "passages"  # An empty part of the model, which says that documents are split.


class Choices(TypedDict, total=False):
    tagger: str
    dimensions: Dimensions
    stop_words: StopWords
    tf: str
    vectors: Choice
    language: str | None
    passages: bool


def starting_model(
    *,
    tagger: str = "builtin",
    dimensions: Dimensions = "default",
    stop_words: StopWords = "default",
    tf: str = "smart",
    vectors: Choice = None,
    language: str | None = None,
    passages: bool = False,
) -> Model:
    analysis = Analysis.choose(
        tagger=tagger, dimensions=dimensions, stop_words=stop_words, language=language
    )
    model = Model.start(analysis, tf)
    if passages:
        model = model.with_part(PASSAGES, Part({}))
    part = start(vectors, model.analyzer)
    return model.with_part(VECTORS, Part(*part)) if part else model


def in_language_of(model: Model, texts: Sequence[str]) -> Model:
    """An empty index's model for its first texts; the same object if its language is settled."""
    analysis = model.analysis.for_texts(texts)
    if analysis is model.analysis:
        return model
    fresh = Model.start(analysis, model.tf)
    parts = {**model.parts, **fresh.parts}
    if not analysis.is_english and VECTORS in parts and parts[VECTORS].meta.get("english_only"):
        del parts[VECTORS]
    return replace(fresh, settings=model.settings, parts=parts)


def check_same_choices(model: Model, choices: Mapping[str, Any]) -> None:
    """Refuse keywords of `starting_model` that differ from those that the index was made with."""
    analysis = model.analysis
    kept: dict[str, Any] = {
        "tagger": analysis.tagger,
        "dimensions": analysis.word_lists or analysis.scheme,
        "stop_words": "default" if analysis.stop_words is None else analysis.stop_words,
        "language": analysis.language,
    }
    source = model.parts[VECTORS].meta["source"] if VECTORS in model.parts else "none"
    for name, value in choices.items():
        if value is None or name == PASSAGES or (name, value) == ("language", "auto"):
            continue
        if name in kept:
            is_same = Analysis.choose(**kept | {name: value}) == analysis
        elif name == "tf":
            is_same = value == model.tf
        else:
            is_same = source == recorded_name(value)
        if not is_same:
            raise InputError(
                f"The index was created with another --{name.replace('_', '-')}, which cannot "
                "change; hvsm info shows it. Leave the option out, or index to a new location."
            )
