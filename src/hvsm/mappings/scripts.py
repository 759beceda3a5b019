"""Painless, the same on both engines. Weights come in `params`, so each text compiles once."""

from hvsm.mappings.fields import SCALES, UNSCALED

_UNSCALED = f"doc['{SCALES}.{UNSCALED}'].value"

# `_score` gives the overlap of the sparse dimensions. The rest follows space/measures.py.
_MEASURE = """
double size = 0, overlap = params.is_scaled ? _score * UNSCALED : _score;
for (int i = 0; i < params.norms.size(); i++) {
  size += (double) params.squared_alpha[i] * (double) doc[params.norms[i]].value;
}
for (def dense : params.dense) {
  def stored = doc[dense.field];
  if (stored.size() == 0) { continue; }
  def vector = stored.value;
  byte[] b = vector.bytes;
  int at = vector.offset;
  List query = dense.query;
  int width = query.size();
  double dot = 0;
  for (int i = 0; i < width; i++) {
    int bits = (b[at] & 255) | (b[at + 1] & 255) << 8 | (b[at + 2] & 255) << 16 | b[at + 3] << 24;
    dot += ((Number) query.get(i)).doubleValue() * Float.intBitsToFloat(bits);
    at += 4;
  }
  overlap += dot * Math.sqrt(doc[dense.norm].value);
}
if (overlap <= 0) { return 0; }
if (params.is_distance) {
  double gap = 1 + (size - 2 * overlap) / params.query_size;
  return gap > 0 ? 1 / (1 + gap) : 1 - gap;
}
return overlap / (params.base + params.slope * Math.sqrt(size));
"""
MEASURE = " ".join(_MEASURE.replace("UNSCALED", _UNSCALED).split())

# City-block needs the smaller of the two frequencies of each term.
SMALLER = f"params.weight * Math.min(_score * {_UNSCALED}, params.frequency)"


def gap_of(score: float) -> float:
    """Undo what MEASURE does to rank the smallest gap first: the gap, over the query's size."""
    return 1 / score - 1 if score < 1 else 1 - score
