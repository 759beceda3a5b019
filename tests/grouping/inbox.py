"""The example inbox, and what each message is about."""

import re

from hvsm.corpus import read_documents
from tests.samples import ROOT

INBOX = list(read_documents(ROOT / "examples" / "inbox.csv"))
_WORDS = {"delivery": "parcel|courier", "login": "account|password", "billing": "card|invoice"}
THEMES = {
    document.id: theme
    for document in INBOX
    for theme, words in _WORDS.items()
    if re.search(words, document.text.lower())
}
