"""Sorting magnitudes without the GIL."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset


cdef struct Entry:
    double magnitude
    Py_ssize_t position


cdef inline uint64_t _bits(double magnitude) noexcept nogil:
    """Non-negative floats are ordered as their bit patterns are."""
    cdef uint64_t bits
    memcpy(&bits, &magnitude, sizeof(bits))
    return bits


cdef inline void _distribute(
    Entry* entries, Entry* spare, Py_ssize_t n
) noexcept nogil:
    """Deal the entries into ordered buckets, and large buckets into smaller ones."""
    cdef Py_ssize_t[2049] ends
    cdef Py_ssize_t k, bucket, first = 0
    cdef uint64_t high = 0, low = <uint64_t>-1
    cdef int shift = 0
    for k in range(n):
        high = max(high, _bits(entries[k].magnitude))
        low = min(low, _bits(entries[k].magnitude))
    if high == low:
        return
    while (high - low) >> shift >= <uint64_t>min(2 * n, 2048):
        shift += 1
    cdef Py_ssize_t n_buckets = ((high - low) >> shift) + 1

    memset(ends, 0, (n_buckets + 1) * sizeof(Py_ssize_t))
    for k in range(n):
        ends[((high - _bits(entries[k].magnitude)) >> shift) + 1] += 1
    for bucket in range(n_buckets):
        ends[bucket + 1] += ends[bucket]
    for k in range(n):
        bucket = (high - _bits(entries[k].magnitude)) >> shift
        spare[ends[bucket]] = entries[k]
        ends[bucket] += 1
    memcpy(entries, spare, n * sizeof(Entry))

    for bucket in range(n_buckets):
        if ends[bucket] - first > 16:
            _distribute(entries + first, spare, ends[bucket] - first)
        first = ends[bucket]


cdef inline void sort_descending(
    Entry* entries, Entry* spare, Py_ssize_t n
) noexcept nogil:
    """Radix sort down to short runs, then one pass of insertions."""
    cdef Py_ssize_t k, slot
    cdef Entry entry
    if n > 16:
        _distribute(entries, spare, n)
    for k in range(1, n):
        entry, slot = entries[k], k
        while slot > 0 and entries[slot - 1].magnitude < entry.magnitude:
            entries[slot] = entries[slot - 1]
            slot -= 1
        entries[slot] = entry
