# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""Branchy integer work on lists of pairs.

`partners` holds each sample's list in a row, with -1 in empty slots, and `groups` says to which
group (a view, or a sign) each column belongs.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t


def count_pairs(
    const int32_t[:, ::1] partners, const uint8_t[::1] groups, Py_ssize_t start, Py_ssize_t stop,
    int32_t[:, ::1] incoming, int32_t[:, ::1] outgoing,
):
    """Count per group how often rows start:stop list each sample, and how many each row lists."""
    cdef Py_ssize_t i, c
    cdef int32_t j
    with nogil:
        for i in range(start, stop):
            for c in range(partners.shape[1]):
                j = partners[i, c]
                if j >= 0:
                    incoming[groups[c], j] += 1
                    outgoing[groups[c], i] += 1


def mirror_pairs(
    const int32_t[:, ::1] partners, const uint8_t[::1] groups, Py_ssize_t start, Py_ssize_t stop,
    int64_t[::1] cursors, int32_t[::1] listers, uint8_t[::1] lister_groups,
):
    """For each pair (i, j) of rows start:stop, write i and its group at j's cursor."""
    cdef Py_ssize_t i, c
    cdef int32_t j
    cdef int64_t at
    with nogil:
        for i in range(start, stop):
            for c in range(partners.shape[1]):
                j = partners[i, c]
                if j >= 0:
                    at = cursors[j]
                    cursors[j] = at + 1
                    listers[at] = <int32_t>i
                    lister_groups[at] = groups[c]


cdef inline int64_t merge_entry(
    int32_t j, float weight, bint signed_pairs, int64_t first, int64_t end, int64_t* seen_at,
    int32_t* indices, float* weights,
) noexcept nogil:
    """Add an entry to the row that occupies first:end, and return the row's new end."""
    cdef int64_t at = seen_at[j]
    cdef int64_t new = at < first
    # Half of the entries are repeats, so a branch on `new` would be mispredicted.
    at += new * (end - at)
    seen_at[j] = at
    indices[at] = j
    if signed_pairs:
        weights[end] = weight
        weights[at] = weight * (weights[at] == weight)
    else:
        weights[end] = 0
        weights[at] += weight
    return end + new


def merge_pairs(
    const int32_t[:, ::1] partners, const uint8_t[::1] groups, const int64_t[::1] lister_offsets,
    const int32_t[::1] listers, const uint8_t[::1] lister_groups, const float[:, ::1] factors,
    bint signed_pairs, Py_ssize_t start, Py_ssize_t stop, int64_t[::1] seen_at, int64_t[::1] ends,
    int32_t[::1] indices, float[::1] weights,
):
    """Write rows start:stop of the symmetric matrix of pairs in CSR form, one entry to a pair.

    With `signed_pairs` a pair weighs factors[0, group], or 0 if groups disagree on it. Otherwise
    it weighs the sum of factors[i, group]·factors[j, group] over its listings.
    `seen_at` is scratch, one negative value for each sample. The outputs need one spare entry.
    """
    cdef Py_ssize_t i, c
    cdef int64_t e, first, end = 0
    cdef int32_t j
    cdef uint8_t g
    cdef float weight
    cdef int64_t* seen = &seen_at[0]
    cdef int32_t* out_indices = &indices[0]
    cdef float* out_weights = &weights[0]
    with nogil:
        for i in range(start, stop):
            first = end
            for c in range(partners.shape[1]):
                j, g = partners[i, c], groups[c]
                if j >= 0:
                    weight = factors[0, g] if signed_pairs else factors[i, g] * factors[j, g]
                    end = merge_entry(j, weight, signed_pairs, first, end, seen, out_indices,
                                      out_weights)
            for e in range(lister_offsets[i], lister_offsets[i + 1]):
                j, g = listers[e], lister_groups[e]
                weight = factors[0, g] if signed_pairs else factors[i, g] * factors[j, g]
                end = merge_entry(j, weight, signed_pairs, first, end, seen, out_indices,
                                  out_weights)
            ends[i - start] = end


def scale_entries(
    const int64_t[::1] offsets, const int32_t[::1] indices, float[::1] weights,
    const float[::1] factors, Py_ssize_t start, Py_ssize_t stop,
):
    """Multiply each entry (i, j) of CSR rows start:stop by factors[i]·factors[j]."""
    cdef Py_ssize_t i
    cdef int64_t e
    with nogil:
        for i in range(start, stop):
            for e in range(offsets[i], offsets[i + 1]):
                weights[e] *= factors[i] * factors[indices[e]]


def gather_two_hops(
    const int64_t[::1] offsets, const int32_t[::1] indices, const int32_t[:, ::1] partners,
    const int32_t[::1] rows, const int64_t[::1] starts, int32_t[::1] seen_in, int64_t[::1] ends,
    int32_t[::1] out,
):
    """List once for each group g the rows[starts[g]:starts[g + 1]], their neighbors in the CSR
    graph, and the partners of both. The group's list ends at ends[g].

    `seen_in` is scratch, one negative value for each sample. `out` needs one spare entry.
    """
    cdef Py_ssize_t r, c
    cdef int64_t e, first, end = 0
    cdef int32_t g, j
    with nogil:
        for g in range(ends.shape[0]):
            first = end
            for r in range(starts[g], starts[g + 1]):
                end = list_once(rows[r], g, end, &seen_in[0], &out[0])
                for e in range(offsets[rows[r]], offsets[rows[r] + 1]):
                    end = list_once(indices[e], g, end, &seen_in[0], &out[0])
            for e in range(first, end):
                for c in range(partners.shape[1]):
                    j = partners[out[e], c]
                    if j >= 0:
                        end = list_once(j, g, end, &seen_in[0], &out[0])
            ends[g] = end


cdef inline int64_t list_once(
    int32_t j, int32_t group, int64_t end, int32_t* seen_in, int32_t* out
) noexcept nogil:
    cdef int64_t new = seen_in[j] != group
    out[end], seen_in[j] = j, group
    return end + new
