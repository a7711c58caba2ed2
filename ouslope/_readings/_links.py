"""Which rows tell of each other."""

import numpy as np

from ouslope._core._holes import measure_spans
from ouslope._moments import Bins, Chunk
from ouslope._typing import BoolArray, FloatArray, IndexArray

_BINS_PER_OCTAVE = 4  # of uneven steps, whose noise is then within 9% of the true one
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


def sort_links(links: FloatArray, step: float) -> tuple[IndexArray, FloatArray]:
    """Return the kind of the step into each row, and the length of each kind.

    Kind 0 starts a path, and has no length.
    """
    is_step = links > 0
    steps, keys = links[is_step], np.zeros(len(links) + 1, np.intp)
    if (steps == steps[:1]).all():
        lengths, which = steps[:1], np.zeros(len(steps), np.intp)
    else:
        bins = Bins(step, _BINS_PER_OCTAVE).of(steps)
        which = np.unique(bins, return_inverse=True)[1]
        lengths = np.bincount(which, steps) / np.bincount(which)
    keys[1:][is_step] = which + 1
    return keys, lengths
