"""Tag SNPs: few SNPs, with one of which every other SNP of their region is in strong LD."""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.numerics.jit import kernel, leaf
from haplopower.simulation.populations.chromosomes import Chromosomes, Differences

_ROUNDING = 1e-9  # in an r²
_NO_VARIANCE = 1e-13
_APART = -1  # in place of the region of a SNP that can be no proxy


class _Snps(NamedTuple):
    """The frequencies are those of other than the usual allele."""

    table: Differences
    by_locus: Bytes
    weights: Floats  # of the chromosomes, in the whole population
    frequencies: Floats
    scaled: Floats  # [SNP, ancestry]: the frequency there, times the root of the ancestry's share
    region: Ints
    commonest_first: Ints


@leaf
def _are_proxies(snps: _Snps, one: int, other: int, both: float, least: float) -> bool:
    """`both` is the share of chromosomes that have the two.

    Differences between ancestries make LD too, which a test that adjusts for ancestry cannot use. So the r² must hold
    in the whole population, and also within the ancestries: as a partial correlation.
    """
    p, q = snps.frequencies[one], snps.frequencies[other]
    if snps.region[one] != snps.region[other] or (both - p * q) ** 2 < least * p * (1 - p) * q * (1 - q):
        return False
    for ancestry in range(snps.scaled.shape[1]):
        a, b = snps.scaled[one, ancestry], snps.scaled[other, ancestry]
        p, q, both = p - a * a, q - b * b, both - a * b  # they become variances and a covariance
    if min(p, q) < _NO_VARIANCE:
        return max(p, q) < _NO_VARIANCE
    return both * both >= least * p * q


@kernel
def _proxies(snps: _Snps, snp: int, least: float, both: Floats, met: NDArray[np.int32]) -> NDArray[np.int32]:
    """`both` is scratch that starts and ends as zeros, and `met` is scratch."""
    table, count = snps.table, 0
    for chromosome in range(len(snps.weights)):
        if snps.by_locus[snp, chromosome] != table.usual[snp] and snps.weights[chromosome] > 0:
            for other in table.loci[table.starts[chromosome] : table.starts[chromosome + 1]]:
                if both[other] == 0:
                    met[count] = other
                    count += 1
                both[other] += snps.weights[chromosome]
    # The r² of alleles that never meet is the product of their odds, so only common ones need a look.
    p = snps.frequencies[snp]
    for other in snps.commonest_first:
        if p * snps.frequencies[other] < least * (1 - p) * (1 - snps.frequencies[other]):
            break
        if both[other] == 0:
            met[count] = other
            count += 1
    found = 0
    for other in met[:count]:
        if other == snp or _are_proxies(snps, snp, other, both[other], least):
            met[found] = other
            found += 1
        both[other] = 0.0
    return met[:found].copy()


def _cover(proxies: dict[int, NDArray[np.int32]], count: int) -> Flags:
    """Take the SNP with the most proxies that have no tag yet, and at a tie the first, until all have one."""
    tags, waiting = np.zeros(count, bool), np.ones(count, bool)
    queue = [(-len(own), snp) for snp, own in proxies.items()]
    heapq.heapify(queue)
    while queue:
        promised, snp = heapq.heappop(queue)
        gain = int(np.count_nonzero(waiting[proxies[snp]]))
        if gain == -promised:
            tags[snp], waiting[proxies[snp]] = True, False
        elif gain:
            heapq.heappush(queue, (-gain, snp))
    return tags


def choose_tags(table: Chromosomes, shares: Floats, by_ancestry: Floats, least_r2: float, among: Flags) -> Flags:
    """`by_ancestry` is [ancestry, chromosome]. A locus of more than two alleles tags only itself.

    One that does not vary needs no tag, unless its region would be left with nothing.
    """
    differences, count = table.differences, len(among)
    sizes = np.diff(differences.starts)
    within = np.array([np.bincount(differences.loci, own.repeat(sizes), count) for own in by_ancestry], float)
    weights = shares @ by_ancestry
    frequencies = shares @ within
    alleles = np.array([np.count_nonzero(own) for own in table.allele_frequencies(weights)])
    listed = np.array([len(locus.alleles) for region in table.regions for locus in region.loci])
    regions = np.repeat(np.arange(len(table.regions)), [len(region.loci) for region in table.regions])
    varies = among & (alleles > 1)
    # Other than the usual allele must mean one allele.
    is_simple = varies & (alleles == 2) & ((listed == 2) | (frequencies < 1 - _ROUNDING))

    scaled = np.ascontiguousarray(within.T * np.sqrt(shares))
    order = np.argsort(-frequencies, kind="stable")
    snps = _Snps(differences, table.by_locus, weights, frequencies, scaled, np.where(is_simple, regions, _APART), order)
    scratch = np.zeros(count), np.empty(count, np.int32)
    proxies = {snp: _proxies(snps, snp, least_r2 - _ROUNDING, *scratch) for snp in np.flatnonzero(is_simple).tolist()}
    tags = _cover(proxies, count) | (varies & ~is_simple)
    for region in np.setdiff1d(regions[among], regions[tags]):
        tags[np.flatnonzero(among & (regions == region))[0]] = True
    return tags
