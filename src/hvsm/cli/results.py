"""Hits in each format."""

import sys
from collections.abc import Sequence

import orjson

from hvsm.cli.records import csv_rows, json_line
from hvsm.cli.terminal import aligned, note, printable, say, say_marked, table
from hvsm.errors import InputError
from hvsm.query.explanation import Explanation
from hvsm.query.hits import PASSAGE_FIELDS, Hit, Hits
from hvsm.records import ranking_record

_TERMS_SHOWN = 6


def _number(score: float) -> str:
    return f"{score:.4f}" if score == 0 or score >= 0.001 else f"{score:.2e}"


def _say_explanation(explanation: Explanation, indent: int) -> None:
    rows = []
    for dimension, score in explanation.dimensions.items():
        terms = [term for term in explanation.terms if term.dimension == dimension]
        shown = [f"{term.term} {_number(term.score)}" for term in terms[:_TERMS_SHOWN]]
        if rest := terms[_TERMS_SHOWN:]:
            shown.append(f"{len(rest)} more {_number(sum(term.score for term in rest))}")
        rows.append((dimension, _number(score), ", ".join(shown)))
    table(rows, indent=indent)


def _name(hit: Hit) -> str:
    if not (place := hit.passage):
        return hit.id
    page = f", page {place['page']}" if place["page"] else ""
    heading = f" › {place['heading']:.60}" if place["heading"] else ""
    return f"{place['parent']}{page}{heading}"


def say_hits(hits: Sequence[Hit], *, first_rank: int, heading: str, snippets: bool) -> None:
    rows = [
        (str(rank), _number(hit.score), _name(hit), ", ".join(hit.labels))
        for rank, hit in enumerate(hits, first_rank)
    ]
    header = ("#", heading, "id", "labels" if any(row[3] for row in rows) else "")
    first, *lines = aligned([header, *rows])
    say(first)
    indent = len(rows[-1][0]) + 2
    for line, hit in zip(lines, hits, strict=True):
        say(line)
        if snippets:
            say_marked(hit.snippet, hit.snippet_highlights, indent=indent)
        if hit.explanation:
            _say_explanation(hit.explanation, indent)


class HitPrinter:
    def __init__(
        self, format: str, *, is_batch: bool, is_distance: bool, offset: int, snippets: bool | None
    ) -> None:
        self._format, self._is_batch, self._is_distance = format, is_batch, is_distance
        self._first_rank = offset + 1
        # In a batch for a program, snippets would cost more than the search.
        self._snippets = format == "table" or not is_batch if snippets is None else snippets
        self._started = False
        self.has_passages = self.is_grouped = False

    def __call__(self, query: str, hits: Hits) -> None:
        if hits.note and not self._is_batch:
            note(hits.note)
        if self._format == "jsonl":
            json_line(ranking_record(query, hits, with_snippets=self._snippets))
        elif self._format == "csv":
            self._csv(query, hits)
        elif self._format == "trec":
            self._trec(query, hits)
        else:
            self._table(query, hits)
        self._started = True

    def _table(self, query: str, hits: Hits) -> None:
        if self._is_batch:
            if self._started:
                say()
            say(f"Query {query}")
            if hits.note:
                say(hits.note)
        if hits:
            heading = "distance" if self._is_distance else "score"
            say_hits(hits, first_rank=self._first_rank, heading=heading, snippets=self._snippets)
        elif not hits.note:
            (say if self._is_batch else note)("No document matches.")

    def _csv(self, query: str, hits: Sequence[Hit]) -> None:
        place = PASSAGE_FIELDS if self.has_passages else ()
        if not self._started:
            csv_rows([("query", "rank", "id", "score", "labels", "metadata", "snippet", *place)])
        csv_rows(
            (
                query, rank, hit.id, hit.score, ", ".join(document.labels),
                orjson.dumps(document.metadata).decode() if document.metadata else "",
                hit.snippet if self._snippets else "",
                *(map(hit.passage.get, place) if place else ()),
            )
            for rank, hit in enumerate(hits, self._first_rank)
            for document in [hit.document]
        )  # fmt: skip

    def _trec(self, query: str, hits: Sequence[Hit]) -> None:
        # Tools that read this format sort by score, largest first.
        sign = -1 if self._is_distance else 1
        for rank, hit in enumerate(hits, self._first_rank):
            id_ = (self.is_grouped and hit.parent) or hit.id
            line = f"{query} Q0 {id_} {rank} {sign * hit.score:.8g} hvsm"
            if len(line.split()) != 6 or printable(line) != line:
                raise InputError(
                    f"The trec format cannot hold the ids {query!r} and {hit.id!r}, since one has "
                    "a space or a control character; use --format jsonl."
                )
            sys.stdout.write(line + "\n")
