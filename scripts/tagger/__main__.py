"""Rebuilds the built-in tagger: python -m scripts.tagger NLTK_DATA/corpora"""

import argparse
from pathlib import Path

from xxhash import xxh32_hexdigest

from hvsm.analysis.builtin import WEIGHTS_PATH
from hvsm.bundle import bundle_bytes, write_bundle
from scripts.tagger.characters import character_kinds
from scripts.tagger.student import train
from scripts.tagger.teacher import taught

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpora", type=Path)
parser.add_argument("--cache", type=Path, default=Path(".cache/taught.json.gz"))
options = parser.parse_args()
options.cache.parent.mkdir(exist_ok=True)
arrays = train(taught(options.corpora, options.cache), character_kinds())
version = f"built-in tagger {xxh32_hexdigest(bundle_bytes({}, arrays))}"
write_bundle(WEIGHTS_PATH, {"version": version}, arrays)
print(f"{version}: {WEIGHTS_PATH.stat().st_size:,} bytes")
