"""The kinds of people in a population of haplotypes: pairs of types of chromosome, in each ancestry."""

from typing import NamedTuple

import numpy as np

from haplopower.errors import InputError
from haplopower.numerics import random
from haplopower.numerics.arrays import Bytes, Floats, Ints, Words
from haplopower.numerics.jit import kernel, leaf
from haplopower.simulation.populations.base import MOST_CELLS, TOO_MANY_CELLS, Kinds
from haplopower.simulation.streams import pick

_COPY = -1  # in place of a second chromosome's pool, where it is a copy of the first


class Members(NamedTuple):
    """The chromosomes of pool (ancestry, type) p are `starts[p]` to `starts[p + 1]`, with an alias table."""

    starts: Ints
    chromosomes: Ints
    keep: Floats
    alias: Ints
    pools: Ints  # [kind, 2]
    by_locus: Bytes  # [locus, chromosome]


def most_kinds(types: int, ancestries: int) -> int:
    return ancestries * types * (types + 3) // 2


def pair_types(haplotypes: Bytes, types: Ints, shares: Floats, frequencies: Floats, inbreeding: float) -> Kinds:
    """`types` numbers the chromosomes' types from 0. `frequencies` is [ancestry, chromosome]."""
    count, examples = int(types.max()) + 1, np.unique(types, return_index=True)[1]
    if most_kinds(count, len(shares)) > MOST_CELLS:
        raise InputError(TOO_MANY_CELLS)
    a, b = np.triu_indices(count)
    chances, pairs = [], []
    for ancestry, (share, own) in enumerate(zip(shares, frequencies, strict=True)):
        f, pool = np.bincount(types, own), ancestry * count + np.arange(count)
        chances += [share * (1 - inbreeding) * f[a] * f[b] * np.where(a == b, 1, 2), share * inbreeding * f]
        pairs += [np.c_[pool[a], pool[b]], np.c_[pool, np.full(count, _COPY)]]
    chance = np.concatenate(chances)
    chance, pools = chance[chance > 0], np.concatenate(pairs)[chance > 0]
    chromosomes = examples[np.where(pools == _COPY, pools[:, :1], pools) % count]
    if count == len(types):
        return Kinds(chance, pools[:, 0] // count, chromosomes, np.ascontiguousarray(haplotypes[chromosomes].T))

    order, sizes = np.argsort(types, kind="stable"), np.bincount(types)
    parts = [part for own in frequencies for part in np.split(own[order], np.cumsum(sizes)[:-1])]
    tables = [random.alias_table(part if part.any() else np.ones(len(part))) for part in parts]
    keep, alias = (np.concatenate(column) for column in zip(*tables, strict=True))
    starts = np.r_[0, np.tile(sizes, len(shares)).cumsum()]
    members = Members(starts, np.tile(order, len(shares)), keep, alias, pools, np.ascontiguousarray(haplotypes.T))
    return Kinds(chance, pools[:, 0] // count, chromosomes, members=members)


@leaf
def _draw_chromosomes(state: Words, members: Members, kind: Ints, chromosomes: Ints, u: Floats, picks: Words) -> None:
    """Only a pool of several takes a random number. Those are listed first, since a branch would be a coin toss."""
    starts, one = members.starts, np.uint64(1)
    for side in range(2):
        own, needed = chromosomes[side], np.uint64(0)
        for i in range(len(kind)):
            pool = members.pools[np.uint64(kind[i]), side]
            if pool == _COPY:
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


@kernel
def draw_members(key: int, first: int, members: Members, kind: Ints, phased: bool, alleles: Bytes) -> None:
    n = kind.shape[1]
    state, u, picks = np.empty(4, np.uint64), np.empty(n), np.empty(n, np.uint64)
    chromosomes = np.empty((2, n), np.int64)
    for r in range(len(kind)):
        random.seed(state, key, first + r)
        _draw_chromosomes(state, members, kind[r], chromosomes, u, picks)
        for locus in range(len(members.by_locus)):
            known, one, other = members.by_locus[locus], alleles[r, locus, 0], alleles[r, locus, 1]
            for i in range(n):
                one[i], other[i] = known[np.uint64(chromosomes[0, i])], known[np.uint64(chromosomes[1, i])]
            if not phased:
                for i in range(n):
                    one[i], other[i] = min(one[i], other[i]), max(one[i], other[i])
