"""An index that someone else owns and writes, to whose documents hvsm adds its derived fields."""
