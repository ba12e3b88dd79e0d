"""People from the latest time to the earliest, so that those at risk of an event are all who stand before it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.numerics.arrays import Floats, Words
from haplopower.numerics.jit import inline, routine

U = np.uint64
Places = NDArray[np.uint32]


class RiskSets(NamedTuple):
    """Among people of one time, the censored stand first."""

    people: Places  # who stands at each place
    events: Floats  # 1 or 0, at each place
    earlier: Places  # the number of events that stand before each place, which is that of the next
    places: Places  # of each event
    ties: Places  # in pairs: the first event of a time that has several, and the one after its last


@inline
def person_bits(people: int) -> int:
    bits = 1
    while people >> bits:
        bits += 1
    return bits


def sorted_keys(trait: Floats) -> Words:
    """[data set, place]: from the highest bit down, the time reversed, whether it is an event, and the person.

    NumPy sorts these with vectors, several times as fast as a kernel could. The person takes the place of the time's
    last bits, so times that agree to 9 digits or more may count as tied, as they do to 8 in R's coxph.
    """
    bits, words = trait.shape[1].bit_length(), np.ascontiguousarray(trait).view(U)
    keys = words >> U(bits)  # the sign, which marks the censored, is shifted out of it below
    keys <<= U(1)
    keys |= words >> U(63)
    np.invert(keys, out=keys)
    keys <<= U(bits)
    keys |= np.arange(trait.shape[1], dtype=U)
    keys.sort(axis=1)
    return keys


@inline
def person_of(key: np.uint64, bits: int) -> np.uint64:
    return key & ((U(1) << U(bits)) - U(1))


@routine
def risk_sets(keys: Words, bits: int) -> RiskSets:
    """Of one data set's keys, or of some of them."""
    n, count, room = len(keys), U(0), np.empty((4, len(keys)), np.uint32)
    people, earlier, places, ties, events = room[0], room[1], room[2], room[3], np.empty(n)
    for i in range(n):
        people[i], events[i] = person_of(keys[i], bits), np.int32(keys[i] >> U(bits) & U(1))
    for i in range(n):  # without a branch, which could not be predicted
        earlier[i], places[count] = count, i
        count += keys[i] >> U(bits) & U(1)
    places, first, used = places[:count], 0, 0
    for k in range(1, len(places) + 1):
        if k == len(places) or keys[places[k]] >> U(bits) != keys[places[first]] >> U(bits):
            if k - first > 1:
                ties[used], ties[used + 1] = first, k
                used += 2
            first = k
    return RiskSets(people, events, earlier, places, ties[:used])
