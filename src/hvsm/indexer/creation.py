"""The choices that are fixed when an index is created."""

from collections.abc import Mapping
from typing import Any

from hvsm.analysis import Analysis, Dimensions, StopWords
from hvsm.errors import InputError
from hvsm.model import Model, Part
from hvsm.model.model import VECTORS
from hvsm.vectors import Choice, recorded_name, start


def starting_model(
    *,
    tagger: str = "builtin",
    dimensions: Dimensions = "default",
    stop_words: StopWords = "default",
    tf: str = "smart",
    vectors: Choice = None,
) -> Model:
    analysis = Analysis.choose(tagger=tagger, dimensions=dimensions, stop_words=stop_words)
    model = Model.start(analysis, tf)
    part = start(vectors, model.analyzer)
    return model.with_part(VECTORS, Part(*part)) if part else model


def check_same_choices(model: Model, choices: Mapping[str, Any]) -> None:
    """Refuse keywords of `starting_model` that differ from those that the index was made with."""
    analysis = model.analysis
    kept: dict[str, Any] = {
        "tagger": analysis.tagger,
        "dimensions": analysis.word_lists or analysis.scheme,
        "stop_words": "default" if analysis.stop_words is None else analysis.stop_words,
    }
    source = model.parts[VECTORS].meta["source"] if VECTORS in model.parts else "none"
    for name, value in choices.items():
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
