"""Which rows tell of each other."""

import numpy as np

from ouslope._core._holes import measure_spans
from ouslope._moments import Chunk
from ouslope._typing import BoolArray, FloatArray, IndexArray

_LONGEST_BLANK = 32  # steps, a month of days; longer outages cost much and tell little


def links_of(chunk: Chunk, bounds: IndexArray, step: float) -> FloatArray:
    """Return the steps, NaN only between paths. A gap in the index is one ``step``."""
    links = np.nan_to_num(chunk.steps, nan=step)
    ends = bounds[1:-1] - 1 - chunk.offset
    links[ends[(ends >= 0) & (ends < len(links))]] = np.nan
    return links


def without_outages(links: FloatArray, holes: BoolArray) -> FloatArray:
    """Cut the links of blank rows that last long, or that begin or end a path."""
    is_blank = np.asarray(holes.all(axis=1, keepdims=True))
    if not is_blank.any():
        return links
    spans = measure_spans(is_blank.view(np.uint8), links / links)[:, 0]
    return np.where(spans > _LONGEST_BLANK, np.nan, links)
