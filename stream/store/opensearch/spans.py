"""Sets of whole numbers, as sorted ranges that do not touch."""

from collections.abc import Iterable

Span = tuple[int, int]
"""From the first up to the second."""

EVERY_NUMBER: Span = (0, 2**63 - 1)


def without(spans: Iterable[Span], taken: Iterable[Span]) -> list[Span]:
    """
    >>> without([(0, 10), (20, 30)], [(3, 5), (5, 6), (8, 22)])
    [(0, 3), (6, 8), (22, 30)]
    """
    left, cuts = [], sorted(taken)
    for start, end in spans:
        for cut_start, cut_end in cuts:
            if start < cut_start < end:
                left.append((start, cut_start))
            if cut_start < end:
                start = max(start, cut_end)
        if start < end:
            left.append((start, end))
    return left
