"""What a run's documents suggest that their user should know."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection

_SHOWN = 5
_SEPARATORS = re.compile(r"[;|,]")


def warn_of_odd_labels(new: Collection[str], old: Collection[str]) -> None:
    """Labels are kept as written, since `US` may not be `us`, but such pairs are mostly slips."""
    logger, every = logging.getLogger("hvsm"), sorted({*old, *new})
    spellings = defaultdict(list)
    for label in every:
        spellings[re.sub(r"^(-?\d+)\.0+$", r"\1", " ".join(label.casefold().split()))].append(label)
    if alike := [same for same in spellings.values() if same[1:] and any(s in new for s in same)]:
        logger.warning(
            "These count as different labels: %s. If they mean the same, write them alike and "
            "index the file again with --prune.",
            "; ".join(" and ".join(f"{s!r:.40}" for s in same[:_SHOWN]) for same in alike[:_SHOWN]),
        )
    uses = Counter(part.strip() for label in every for part in set(_SEPARATORS.split(label)))
    for label in sorted(new):
        found = re.search("[;|]", label) or re.search(",", label)
        # A comma may be part of a name, unless its pieces turn up elsewhere.
        if found and (found[0] != "," or any(uses[p.strip()] > 1 for p in label.split(","))):
            logger.warning(
                "%.60r counts as one label. If it is several, give --label-separator '%s'.",
                label,
                found[0],
            )
            return
