# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""Branchy work on groups of a graph's nodes. A graph is `offsets`, `indices` and `weights`."""

from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int32_t, int64_t

cdef extern from *:
    """
    #ifdef __GNUC__
    #define prefetch __builtin_prefetch
    #else
    #define prefetch (void)
    #endif
    """
    void prefetch(const void* address) noexcept nogil


def sort_by_label(const int32_t[::1] labels, int64_t[::1] starts, int64_t[::1] members):
    """Counting sort. `starts` is zeros, two more than there are labels; all but its last are set."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(labels.shape[0]):
            starts[labels[i] + 2] += 1
        for i in range(1, starts.shape[0]):
            starts[i] += starts[i - 1]
        for i in range(labels.shape[0]):
            members[starts[labels[i] + 1]] = i
            starts[labels[i] + 1] += 1


def move_nodes(
    const int64_t[::1] offsets, const int32_t[::1] indices, const float[::1] weights,
    const float[::1] volumes, const int32_t[::1] groups, double penalty, int32_t[::1] labels,
    double[::1] totals, const int64_t[::1] nodes, float[::1] links, int32_t[::1] touched,
):
    """One pass of Louvain's local moves over some `nodes`. Returns how many moved.

    A node joins the label of its group with the highest links − penalty·volume·total. `groups` and
    `totals` hold each label's group and volume. `links` is zeros, and `touched` scratch for a row.
    """
    cdef Py_ssize_t n, i, e, first, count, moved = 0
    cdef int32_t label, own, best
    cdef double gain, highest, cost
    with nogil:
        for n in range(nodes.shape[0]):
            i = nodes[n]
            first, own, cost = offsets[i], labels[i], penalty * volumes[i]
            count = offsets[i + 1] - first
            # In a loop of their own, these reads from far apart overlap.
            for e in range(count):
                touched[e] = labels[indices[first + e]]
            for e in range(count):
                links[touched[e]] += weights[first + e] * (indices[first + e] != i)
            totals[own] -= volumes[i]
            best, highest = own, links[own] - cost * totals[own]
            for e in range(count):
                label = touched[e]
                gain, links[label] = links[label], 0
                if gain > max(highest, 0):
                    gain -= cost * totals[label]
                    if gain > highest and groups[label] == groups[own]:
                        best, highest = label, gain
            totals[best] += volumes[i]
            labels[i] = best
            moved += best != own
    return moved


def contract_rows(
    const int64_t[::1] offsets, const int32_t[::1] indices, const float[::1] weights,
    const int32_t[::1] labels, const int64_t[::1] members, const int64_t[::1] starts,
    int64_t[::1] seen_at, int64_t[::1] ends, int32_t[::1] out_indices, float[::1] out_weights,
):
    """Write the graph of the labels in CSR form. Label g has members[starts[g]:starts[g + 1]].

    `seen_at` is scratch, one negative value for each label. The outputs need one spare entry.
    """
    cdef Py_ssize_t g, m, ahead, last = members.shape[0] - 1
    cdef int64_t e, at, new, first, end = 0
    cdef int32_t label
    with nogil:
        for g in range(ends.shape[0]):
            first = end
            for m in range(starts[g], starts[g + 1]):
                prefetch(&offsets[members[min(m + 8, last)]])
                ahead = members[min(m + 2, last)]
                for e in range(offsets[ahead], offsets[ahead + 1], 16):
                    prefetch(&indices[e])
                    prefetch(&weights[e])
                for e in range(offsets[members[m]], offsets[members[m] + 1]):
                    label = labels[indices[e]]
                    at = seen_at[label]
                    new = at < first  # A branch would often be mispredicted.
                    at += new * (end - at)
                    seen_at[label], out_indices[at], out_weights[end] = at, label, 0
                    out_weights[at] += weights[e]
                    end += new
            ends[g] = end


def strongest_links(
    const int64_t[::1] offsets, const int32_t[::1] indices, const float[::1] weights,
    const float[::1] scales, const int32_t[::1] within, int32_t[::1] partners, float[::1] strengths,
):
    """For each node i, the other node j of its group with the highest weight·scales[i]·scales[j].

    `strengths` is zeros, and stays so where there is none.
    """
    cdef Py_ssize_t i
    cdef int64_t e
    cdef int32_t j
    cdef float strength
    with nogil:
        for i in range(partners.shape[0]):
            for e in range(offsets[i], offsets[i + 1]):
                j = indices[e]
                strength = weights[e] * (scales[i] * scales[j])
                if strength > strengths[i] and j != i and within[j] == within[i]:
                    partners[i], strengths[i] = j, strength


def links_to_label(
    const int64_t[::1] offsets, const int32_t[::1] indices, const float[::1] weights,
    const int32_t[::1] labels, const int64_t[::1] rows, const int32_t[::1] wanted,
    float[::1] shares, int64_t[::1] closest,
):
    """For each of `rows`: the share of its edges' weight that goes to its `wanted` label, and the
    neighbor at the heaviest such edge."""
    cdef Py_ssize_t r
    cdef int64_t e
    cdef float total, found, heaviest
    with nogil:
        for r in range(rows.shape[0]):
            total, found, heaviest, closest[r] = 1e-30, 0, 0, rows[r]
            for e in range(offsets[rows[r]], offsets[rows[r] + 1]):
                total += weights[e]
                if labels[indices[e]] == wanted[r]:
                    found += weights[e]
                    if weights[e] > heaviest:
                        heaviest, closest[r] = weights[e], indices[e]
            shares[r] = found / total


cdef class _Nodes:
    """The clusters of `agglomerate`. Those not yet merged away are left[:n_left].

    Columns would be slow to write. So row a has taken in only the first n_merges[a] `merges`.
    """

    cdef float[:, ::1] links, products, inverses
    cdef const int32_t[:, ::1] groups
    cdef const double[::1] factors
    cdef int64_t[:, ::1] merges
    cdef int64_t[::1] left, n_merges, partners
    cdef double[::1] bounds
    cdef Py_ssize_t n_left

    cdef inline void catch_up(self, Py_ssize_t a, Py_ssize_t n_merges) noexcept nogil:
        cdef Py_ssize_t step, kept, gone
        for step in range(self.n_merges[a], n_merges):
            kept, gone = self.merges[step, 0], self.merges[step, 1]
            self.links[a, kept] += self.links[a, gone]
            self.products[a, kept] += self.products[a, gone]
        self.n_merges[a] = n_merges

    cdef inline void describe(self, Py_ssize_t a, float size, float volume) noexcept nogil:
        self.inverses[a, 0], self.inverses[a, 1] = 1 / size, 1 / sqrtf(volume)
        self.inverses[a, 2] = 1 / (sqrtf(max(self.products[a, a], 0)) + 1e-15)

    cdef inline void find_partner(self, Py_ssize_t a, Py_ssize_t n_others) noexcept nogil:
        """Among left[:n_others]. Its squared cost becomes a's bound."""
        cdef Py_ssize_t i, g, b, partner = a
        cdef double cost, divisor, bound = INFINITY
        cdef const float* own = &self.inverses[a, 0]
        cdef const float* other
        for i in range(n_others):
            b = self.left[i]
            other = &self.inverses[b, 0]
            cost = max(1 - self.products[a, b] * own[2] * other[2], 0) + 1e-3
            cost *= cost
            divisor = (own[0] + other[0]) * (self.links[a, b] * own[1] * other[1] + 1e-4)
            for g in range(self.factors.shape[0]):
                if self.groups[a, g] == self.groups[b, g]:
                    cost *= self.factors[g]
            if cost < bound * divisor and b != a:
                partner, bound = b, cost / divisor
        self.partners[a], self.bounds[a] = partner, bound

    cdef inline Py_ssize_t lowest(self) noexcept nogil:
        cdef Py_ssize_t i, a = self.left[0]
        cdef double bound = INFINITY
        for i in range(self.n_left):
            if self.bounds[self.left[i]] < bound:
                a, bound = self.left[i], self.bounds[self.left[i]]
        return a


def agglomerate(
    float[:, ::1] links, float[:, ::1] products, float[::1] sizes, float[::1] volumes,
    const int32_t[:, ::1] groups, const double[::1] factors, float[:, ::1] inverses,
    double[::1] bounds, int64_t[:, ::1] scratch, int64_t[:, ::1] merges,
):
    """Merge the cheapest two clusters until one is left. Each row of `merges` is (kept, gone).

    `links` are the weights between clusters, and `products` the inner products of their sums.
    Two in the same of some `groups` have their squared cost multiplied by its entry of `factors`.
    The larger cluster is kept, with its row of `groups`. The other inputs are used up.
    `inverses` (n × 3), `bounds` and `scratch` (4 × n, zeros) are scratch.

    A cluster whose partner has changed keeps the old cost as a lower bound, and seeks another
    partner only once that bound is the lowest of all (Müllner's generic algorithm).
    """
    cdef _Nodes nodes = _Nodes()
    nodes.links, nodes.products, nodes.groups, nodes.factors = links, products, groups, factors
    nodes.inverses, nodes.bounds, nodes.merges = inverses, bounds, merges
    nodes.left, nodes.n_merges, nodes.partners = scratch[0], scratch[1], scratch[2]
    cdef int64_t[::1] changed_at = scratch[3]
    cdef Py_ssize_t n = sizes.shape[0], step, i, a, b
    with nogil:
        nodes.n_left = n
        for a in range(n):
            nodes.left[a] = a
            nodes.describe(a, sizes[a], volumes[a])
            nodes.find_partner(a, a)
        for step in range(n - 1):
            a = nodes.lowest()
            while changed_at[nodes.partners[a]] > nodes.n_merges[a]:
                nodes.catch_up(a, step)
                nodes.find_partner(a, nodes.n_left)
                a = nodes.lowest()
            a, b = min(a, nodes.partners[a]), max(a, nodes.partners[a])
            if sizes[b] > sizes[a]:
                a, b = b, a
            merges[step, 0], merges[step, 1], changed_at[a], changed_at[b] = a, b, step + 1, n
            nodes.catch_up(a, step + 1)
            nodes.catch_up(b, step + 1)
            nodes.n_left = 0
            for i in range(n - step):
                if nodes.left[i] != b:
                    links[a, nodes.left[i]] += links[b, nodes.left[i]]
                    products[a, nodes.left[i]] += products[b, nodes.left[i]]
                    nodes.left[nodes.n_left] = nodes.left[i]
                    nodes.n_left += 1
            sizes[a], volumes[a] = sizes[a] + sizes[b], volumes[a] + volumes[b]
            nodes.describe(a, sizes[a], volumes[a])
            nodes.find_partner(a, nodes.n_left)
