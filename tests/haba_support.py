"""Data and naive versions that the HABA tests share."""

import math

import numpy as np

from haplopower.genetics.data import Batch, Layout, Locus, Region
from haplopower.genetics.rules import Marker, Rule
from support import simulator_of

PAPER_RULE = "3<0,1> + 2<0,0,1> * 4<0,0,1>"


def boolean_study(regions=5, cases=1000, controls=1000, haplotypes=(2, 7), methods=({"name": "haba"},), **trait):
    """The paper's second simulation as a dict; a key set to None is left out."""
    return {
        "population": {"regions": regions, "haplotypes_per_region": haplotypes},
        "trait": {"model": "boolean", "rule": PAPER_RULE, "predicts": "control", "penetrance": 0.8} | trait,
        "sample": {"cases": cases, "controls": controls},
        "method": list(methods),
    }


def boolean_simulator(**keys):
    return simulator_of(boolean_study(**keys))


def batch_from(haplotypes, trait):
    """From haplotypes[data set, region, 2, person], as one locus for each region."""
    names = tuple(map(str, range(max(2, haplotypes.max() + 1))))
    regions = tuple(Region(f"r{r}", (Locus(f"r{r}", names),)) for r in range(haplotypes.shape[1]))
    count, n = trait.shape
    alleles = np.ascontiguousarray(np.sort(haplotypes, axis=2), np.int8)
    return Batch(Layout(n, regions), alleles, trait.astype(float), np.empty((count, 0, n)))


def random_people(rng, counts, n, missing=0.0):
    """[region, 2, person], in which every haplotype is present."""
    people = np.array([rng.integers(count, size=(2, n)) for count in counts], np.int8)
    people = np.where(rng.random((len(counts), 1, n)) < missing, np.int8(-1), people)
    for region, count in enumerate(counts):
        people[region, :, :count] = np.arange(count)
    return people


def marker_of(region, mask, count, complement=False):
    return Marker(region, tuple(bool(mask >> h & 1) for h in range(count)), bool(complement))


def random_rule(rng, counts, size):
    terms = [[]]
    for _ in range(size):
        region = int(rng.integers(len(counts)))
        terms += [[]] if terms[-1] and rng.random() < 0.5 else []
        mask = int(rng.integers(1, 2 ** counts[region] - 1))
        terms[-1].append(marker_of(region, mask, counts[region], rng.random() < 0.4))
    return Rule.of(terms)


def naive_holds(rule, person):
    """`person[region]` is a pair of haplotypes."""
    return any(all(any(m.flags[h] for h in person[m.region]) != m.complement for m in term) for term in rule.terms)


def naive_evidence(true, typed, is_case, penalised):
    """Half the G statistic; or else |sensitivity + specificity - 1| x cases x controls, shrunk for the missing."""
    table = np.array([[np.sum(typed & (true == t) & (is_case == c)) for c in (1, 0)] for t in (1, 0)], float)
    groups, everyone = table.sum(axis=0), np.array([is_case.sum(), (~is_case).sum()])
    if not groups.all():
        return -math.inf
    if penalised:
        expected = np.outer(table.sum(axis=1), groups) / table.sum()
        return sum(o * math.log(o / e) for o, e in zip(table.flat, expected.flat, strict=True) if o)
    youden = abs(table[0, 0] / groups[0] - table[0, 1] / groups[1])
    return youden * everyone.prod() * math.sqrt((1 / everyone).sum() / (1 / groups).sum())


def naive_cost(markers, counts):
    size, complements = len(markers), sum(marker.complement for marker in markers)
    choices = max(len(counts) - 3, len(counts) / 2)
    mixtures = 4 * math.comb(size, complements) if 0 < complements < size else 1
    return math.log(mixtures * math.prod(choices * (2 ** counts[marker.region] - 2) for marker in markers))
