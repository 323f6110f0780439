# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""Branchy work on groups of a graph's nodes. A graph is `offsets`, `indices` and `weights`."""

from libc.math cimport INFINITY, logf, sqrtf
from libc.stdint cimport int32_t, int64_t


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
    const float[::1] volumes, const int32_t[::1] within, double penalty, int32_t[::1] labels,
    double[::1] totals, const int64_t[::1] nodes, float[::1] links, int32_t[::1] touched,
):
    """One pass of Louvain's local moves over some `nodes`, along edges that stay `within` a group.

    A node joins the label with the highest links − penalty·volume·total. `totals` holds each
    label's volume. `links` is zeros, and `touched` scratch, one longer. Returns how many moved.
    """
    cdef Py_ssize_t n, i, t, count, moved = 0
    cdef int64_t e
    cdef int32_t j, label, own, best
    cdef double gain, highest, cost
    cdef float weight
    with nogil:
        for n in range(nodes.shape[0]):
            i = nodes[n]
            count, own, cost = 0, labels[i], penalty * volumes[i]
            for e in range(offsets[i], offsets[i + 1]):
                j = indices[e]
                label, weight = labels[j], weights[e] * ((j != i) & (within[j] == within[i]))
                touched[count] = label
                count += (links[label] == 0) & (weight > 0)
                links[label] += weight
            totals[own] -= volumes[i]
            best, highest = own, links[own] - cost * totals[own]
            for t in range(count):
                label = touched[t]
                gain = links[label] - cost * totals[label]
                links[label] = 0
                if gain > highest:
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
    cdef Py_ssize_t g, m
    cdef int64_t e, at, new, first, end = 0
    cdef int32_t label
    with nogil:
        for g in range(ends.shape[0]):
            first = end
            for m in range(starts[g], starts[g + 1]):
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
    """The clusters of `agglomerate`, and the logarithm of the cost of merging two."""

    cdef float[:, ::1] links, products
    cdef float[::1] sizes, volumes
    cdef int32_t[:, ::1] groups
    cdef float[::1] discounts

    cdef inline float cost(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        cdef float lengths = sqrtf(self.products[a, a] * self.products[b, b]) + 1e-30
        cdef float distance = max(1 - self.products[a, b] / lengths, 0) + 1e-3
        cdef float link = self.links[a, b] / sqrtf(self.volumes[a] * self.volumes[b])
        cdef float size = self.sizes[a] * self.sizes[b] / (self.sizes[a] + self.sizes[b])
        cdef float cost = logf(distance * sqrtf(size / (link + 1e-4)))
        cdef Py_ssize_t g
        for g in range(self.discounts.shape[0]):
            cost -= self.discounts[g] * (self.groups[a, g] == self.groups[b, g])
        return cost


def agglomerate(
    float[:, ::1] links, float[:, ::1] products, float[::1] sizes, float[::1] volumes,
    int32_t[:, ::1] groups, float[::1] discounts, float[:, ::1] costs, int64_t[::1] partners,
    int64_t[:, ::1] merges,
):
    """Merge the cheapest two clusters until one is left. Each row of `merges` is (kept, gone).

    `links` are the weights between clusters, and `products` the inner products of their sums.
    The larger of two clusters is kept, with its row of `groups`. All inputs are used up.
    `costs` and `partners` are scratch.
    """
    cdef _Nodes nodes = _Nodes()
    nodes.links, nodes.products, nodes.sizes, nodes.volumes = links, products, sizes, volumes
    nodes.groups, nodes.discounts = groups, discounts
    cdef Py_ssize_t n = sizes.shape[0], step, i, j, a = 0, b = 0
    cdef float lowest
    with nogil:
        for i in range(n):
            partners[i], costs[i, i] = -1, INFINITY
            for j in range(i):
                costs[i, j] = costs[j, i] = nodes.cost(i, j)
        for step in range(n - 1):
            lowest = INFINITY
            for i in range(n):
                if sizes[i] > 0:
                    if partners[i] < 0:
                        partners[i] = i
                        for j in range(n):
                            if costs[i, j] < costs[i, partners[i]]:
                                partners[i] = j
                    if costs[i, partners[i]] < lowest:
                        lowest, a, b = costs[i, partners[i]], i, partners[i]
            if sizes[b] > sizes[a]:
                a, b = b, a
            merges[step, 0], merges[step, 1] = a, b
            sizes[a], sizes[b], volumes[a] = sizes[a] + sizes[b], 0, volumes[a] + volumes[b]
            products[a, a] += 2 * products[a, b] + products[b, b]
            partners[a], costs[a, b] = -1, INFINITY
            for i in range(n):
                if sizes[i] > 0 and i != a:
                    links[a, i] = links[i, a] = links[a, i] + links[b, i]
                    products[a, i] = products[i, a] = products[a, i] + products[b, i]
                    lowest = costs[i, partners[i]]
                    costs[a, i] = costs[i, a] = nodes.cost(a, i)
                    costs[i, b] = INFINITY
                    if costs[i, a] <= lowest:
                        partners[i] = a
                    elif partners[i] == a or partners[i] == b:
                        partners[i] = -1
