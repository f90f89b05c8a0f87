"""Spotting a brand that is only the yardstick for something else: "better than Rivalco".

The words around a yardstick are about the other party, so it is judged by a stand-in sentence.
"""

import numpy as np
from numba import njit

from stream.posts.brands import grammar as g
from stream.posts.brands.rules import MASK

NO_YARDSTICK, UNRANKED, LOSES, WINS = range(4)
STAND_INS = ["", MASK, f"{MASK} is worse", f"{MASK} is better"]

_REACH = 8  # How many tokens may part the words of one construction.
_MARKERS = g.THAN | g.BEATS | g.FROM | g.UNLIKE | g.OVER | g.OF | g.LEAVE
_MARKERS |= g.GREATER_SIGN | g.LESS_SIGN


@njit(cache=True, inline="always")
def yardstick(roles: np.ndarray, first: int, last: int, start: int, end: int, rival: bool) -> int:
    """How the span from `start` to `end` fares. `rival`: the post names another brand too."""
    at = start - 1
    while at > max(first, start - 3) and roles[at] & g.FILLER:
        at -= 1
    marker = roles[at] if at >= first else 0
    if not marker & _MARKERS:
        return NO_YARDSTICK
    before = degree = 0
    for back in range(at - 1, max(first, at - _REACH) - 1, -1):
        if roles[back] & (g.STOP | g.PAUSE | g.CONTRAST):
            break
        before |= roles[back]
        if not degree and roles[back] & (g.BETTER | g.WORSE):
            lessened = back > first and roles[back - 1] & g.LESS != 0
            degree = LOSES if (roles[back] & g.BETTER != 0) != lessened else WINS
    if before & g.NEGATION and not marker & g.UNLIKE:
        return NO_YARDSTICK  # "Nothing beats Acme" is about Acme.
    if marker & g.THAN and degree:
        return degree
    if marker & g.BEATS or (marker & g.FROM and before & g.SWITCH):
        return LOSES
    if not rival:  # The rest are too often something else: "I chose to fly to Acme".
        return NO_YARDSTICK
    if marker & (g.THAN | g.UNLIKE):
        return UNRANKED
    if (
        (marker & g.OVER and before & g.PREFER and not before & g.SWITCH)
        or (marker & g.OF and before & g.INSTEAD)
        or (marker & g.LEAVE and end < last and roles[end] & g.FOR)
        or marker & g.GREATER_SIGN
    ):
        return LOSES
    return WINS if marker & g.LESS_SIGN else NO_YARDSTICK
