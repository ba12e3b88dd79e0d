"""The kinds of people in a population of haplotypes: pairs of types of chromosome, in each ancestry."""

from typing import NamedTuple

import numpy as np

from haplopower.errors import InputError
from haplopower.numerics import random
from haplopower.numerics.arrays import Bytes, Floats, Ints, Words
from haplopower.numerics.jit import kernel, leaf
from haplopower.simulation.populations.base import MOST_CELLS, TOO_MANY_CELLS, Kinds, Pairs
from haplopower.simulation.streams import pick

COPY = -1  # in place of a second chromosome's pool, where it is a copy of the first


class Members(NamedTuple):
    """The chromosomes of pool (ancestry, type) p are `starts[p]` to `starts[p + 1]`, with an alias table."""

    starts: Ints
    chromosomes: Ints
    keep: Floats
    alias: Ints
    pools: Ints  # [kind, 2]
    shares: Floats  # of each in its pool


def most_kinds(types: int, ancestries: int) -> int:
    return ancestries * types * (types + 3) // 2


def pair_types(haplotypes: Bytes | None, types: Ints, shares: Floats, frequencies: Floats, inbreeding: float) -> Kinds:
    """`types` numbers the chromosomes' types from 0. `frequencies` is [ancestry, chromosome].

    With `haplotypes`, kinds that have one genotype each list it, and need no members.
    """
    count, examples = int(types.max()) + 1, np.unique(types, return_index=True)[1]
    if most_kinds(count, len(shares)) > MOST_CELLS:
        raise InputError(TOO_MANY_CELLS)
    a, b = np.triu_indices(count)
    chances, pairs = [], []
    for ancestry, (share, own) in enumerate(zip(shares, frequencies, strict=True)):
        f, pool = np.bincount(types, own), ancestry * count + np.arange(count)
        chances += [share * (1 - inbreeding) * f[a] * f[b] * np.where(a == b, 1, 2), share * inbreeding * f]
        pairs += [np.c_[pool[a], pool[b]], np.c_[pool, np.full(count, COPY)]]
    chance = np.concatenate(chances)
    chance, pools = chance[chance > 0], np.concatenate(pairs)[chance > 0]
    chromosomes = examples[np.where(pools == COPY, pools[:, :1], pools) % count]
    if haplotypes is not None and count == len(types):
        return Kinds(chance, pools[:, 0] // count, chromosomes, np.ascontiguousarray(haplotypes[chromosomes].T))

    order, sizes = np.argsort(types, kind="stable"), np.bincount(types)
    parts = [part for own in frequencies for part in np.split(own[order], np.cumsum(sizes)[:-1])]
    tables = [random.alias_table(part if part.any() else np.ones(len(part))) for part in parts]
    keep, alias = (np.concatenate(column) for column in zip(*tables, strict=True))
    starts = np.r_[0, np.tile(sizes, len(shares)).cumsum()]
    within = np.concatenate([part / (part.sum() or 1.0) for part in parts])
    members = Members(starts, np.tile(order, len(shares)), keep, alias, pools, within)
    return Kinds(chance, pools[:, 0] // count, chromosomes, members=members)


@leaf
def _draw_chromosomes(state: Words, members: Members, kind: Ints, chromosomes: Pairs, u: Floats, picks: Words) -> None:
    """Only a pool of several takes a random number. Those are listed first, since a branch would be a coin toss."""
    starts, one = members.starts, np.uint64(1)
    for side in range(2):
        own, needed = chromosomes[side], np.uint64(0)
        for i in range(len(kind)):
            pool = members.pools[np.uint64(kind[i]), side]
            if pool == COPY:
                own[i] = chromosomes[0, i]
                continue
            begin = starts[np.uint64(pool)]
            own[i], picks[needed] = members.chromosomes[np.uint64(begin)], i
            needed += np.uint64(starts[np.uint64(pool) + one] - begin > 1)
        random.fill_uniform(state, u[:needed])
        for k in range(needed):
            pool = np.uint64(members.pools[np.uint64(kind[picks[k]]), side])
            slot = pick(u[k], members.keep, members.alias, starts[pool], starts[pool + one] - starts[pool])
            own[picks[k]] = members.chromosomes[np.uint64(starts[pool] + slot)]


@leaf
def _draw_from_pool(state: Words, members: Members, pool: int, chromosomes: Pairs, u: Floats) -> None:
    """As `_draw_chromosomes`, with the same random numbers, where all come from one pool of several."""
    begin, size = members.starts[pool], members.starts[pool + 1] - members.starts[pool]
    for side in range(2):
        own = chromosomes[side]
        random.fill_uniform(state, u)
        for i in range(len(own)):
            own[i] = members.chromosomes[np.uint64(begin + pick(u[i], members.keep, members.alias, begin, size))]


@kernel
def _draw_members(key: int, first: int, members: Members, kind: Ints, chromosomes: Pairs) -> None:
    state, u, picks = np.empty(4, np.uint64), np.empty(kind.shape[1]), np.empty(kind.shape[1], np.uint64)
    one, other = members.pools[0, 0], members.pools[0, 1]
    all_alike = len(members.pools) == 1 and one == other and members.starts[one + 1] - members.starts[one] > 1
    for r in range(len(kind)):
        random.seed(state, key, first + r)
        if all_alike:
            _draw_from_pool(state, members, one, chromosomes[r], u)
        else:
            _draw_chromosomes(state, members, kind[r], chromosomes[r], u, picks)


def draw_chromosomes(key: int, first: int, kinds: Kinds, kind: Ints) -> Pairs:
    """Of people of these kinds."""
    if kinds.members is None:
        return np.ascontiguousarray(kinds.chromosomes[kind].transpose(0, 2, 1), np.int32)
    chromosomes = np.empty((len(kind), 2, kind.shape[1]), np.int32)
    _draw_members(key, first, kinds.members, np.ascontiguousarray(kind), chromosomes)
    return chromosomes
