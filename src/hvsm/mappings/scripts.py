"""Painless, the same on both engines. Weights come in `params`, so each text compiles once."""

from hvsm.mappings import fields

_FREQUENCY = f"doc['{fields.path(fields.SCALES, fields.FREQUENCY)}'].value"


def _script(source: str) -> str:
    source = source.replace("FREQUENCY", _FREQUENCY).replace("NORMS", fields.path(fields.NORMS))
    return " ".join(source.split())


# `_score` gives the overlap. The rest follows space/scoring.py.
MEASURE = _script("""
double size = 0, overlap = params.is_scaled ? _score * FREQUENCY : _score;
def norms = doc['NORMS'].value;
byte[] b = norms.bytes;
int at = norms.offset + params.first_byte;
for (def share : params.shares) {
  int bits = (b[at] & 255) | (b[at + 1] & 255) << 8 | (b[at + 2] & 255) << 16 | b[at + 3] << 24;
  size += (double) share * Float.intBitsToFloat(bits);
  at += 4;
}
if (params.is_distance) {
  double gap = 1 + (size - 2 * overlap) / params.query_size;
  return gap > 0 ? 1 / (1 + gap) : 1 - gap;
}
return size > 0 ? overlap / Math.sqrt(size) : 0;
""")

# City-block needs the smaller of the two frequencies of each term.
SMALLER = _script("params.weight * Math.min(_score * FREQUENCY, params.frequency)")

# The cosine with a stored vector, times the length of the query's; never below 0.
COSINE = _script("""
def stored = doc[params.field];
if (stored.size() == 0) { return 0; }
def vector = stored.value;
byte[] b = vector.bytes;
int at = vector.offset, dot = 0, size = 0;
List query = params.query;
for (int i = 0; i < query.size(); i++) {
  int value = b[at + i];
  dot += value * (int) query.get(i);
  size += value * value;
}
return dot > 0 ? dot / Math.sqrt(size) : 0;
""")
