"""Relevance judgments."""

from pathlib import Path

from hvsm.corpus.streams import open_stream
from hvsm.errors import InputError


def read_qrels(path: str | Path) -> dict[str, dict[str, int]]:
    """Reads {query id: {document id: relevance}}.

    Takes TREC's `query 0 document relevance` and BEIR's `query document relevance`, with or
    without a header. Ids may hold spaces where tabs separate the columns.
    """
    judgments: dict[str, dict[str, int]] = {}
    with open_stream(None if str(path) == "-" else Path(path)) as stream:
        for number, line in enumerate(stream.lines(), 1):
            if line.isspace():
                continue
            place = f"{stream.name}, line {number}"
            if stream.decoding_problem(line):
                raise InputError(f"{place}: the file is not in one encoding; save it as UTF-8.")
            cells = [cell.strip() for cell in line.strip().split("\t")]
            if len(cells) < 3:
                cells = line.split()
            relevance = _whole_number(cells[-1])
            if number == 1 and len(cells) in (3, 4) and cells[-1][:1].isalpha():
                continue
            if len(cells) not in (3, 4) or relevance is None:
                raise InputError(
                    f"{place}: expected 'query 0 document relevance' or 'query document "
                    f"relevance', with a whole number last; found {line.strip()!r:.80}."
                )
            query, document = cells[0], cells[-2]
            if judgments.setdefault(query, {}).setdefault(document, relevance) != relevance:
                raise InputError(
                    f"{place}: document {document!r:.80} has two different judgments for query "
                    f"{query!r:.80}; keep one."
                )
    if not judgments:
        raise InputError(f"{stream.name}: holds no judgments; check the file.")
    return judgments


def _whole_number(cell: str) -> int | None:
    try:
        return int(cell.removesuffix(".0"))
    except ValueError:
        return None
