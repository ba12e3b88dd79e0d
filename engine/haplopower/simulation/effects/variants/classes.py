"""The population under one causal set, in classes of people whose genetic values are the same or nearly so.

Chromosomes are put in groups, and a class is a pair of groups. If the set is additive, a group has the chromosomes
whose sums lie within a narrow band, so there are few however many variants are causal. Otherwise a group has those with
the very same causal variants.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.jit import inline, kernel, leaf, routine
from haplopower.simulation.effects.variants.values import Candidates, Sets, Values, extra_value, values_of
from haplopower.simulation.populations.diplotypes import COPY, Members

BAND = 0.1  # of log odds
ABSENT = -1  # the group of a chromosome that its pool does not have


class Model(NamedTuple):
    """What does not change from set to set. Its cells are [kind, combination of binary covariates]."""

    candidates: Candidates
    members: Members
    shares: Floats  # of the cells
    offsets: Floats  # the predictor in each, without the genetic value
    band: float  # the width of an additive set's groups


class Groups(NamedTuple):
    """Pool p has those from `starts[p]` to `starts[p + 1]`. The figures are of their chromosomes' sums."""

    starts: Ints
    of_member: Ints
    examples: Ints  # a chromosome of each
    shares: Floats  # of its pool
    means: Floats
    variances: Floats
    reaches: Floats  # [group, 2]: how far its sums lie below its mean, and above


class Classes(NamedTuple):
    """Kind k has those from `starts[k]` to `starts[k + 1]`. The figures are of their people's genetic values."""

    starts: Ints
    groups: NDArray[np.int32]  # [class, 2]; the second is COPY for people whose chromosomes are copies of one
    shares: Floats  # of its kind
    means: Floats
    variances: Floats


@routine
def _bands(sums: Floats, width: float) -> Ints:
    lowest, labels = np.inf, np.empty(len(sums), np.int64)
    for value in sums:
        lowest = min(lowest, value)
    for chromosome in range(len(sums)):
        labels[chromosome] = int((sums[chromosome] - lowest) / width)
    return labels


@routine
def _patterns(candidates: Candidates, variants: Ints) -> Ints:
    """Each variant in turn splits its carriers off from those with whom they shared a label."""
    most = 1
    for variant in variants:
        most += candidates.starts[variant + 1] - candidates.starts[variant]
    labels, children, used = np.zeros(candidates.chromosomes, np.int64), np.zeros(most, np.int64), 1
    for variant in variants:
        first_new = used
        for entry in range(candidates.starts[variant], candidates.starts[variant + 1]):
            chromosome = candidates.carriers[entry]
            if children[labels[chromosome]] < first_new:
                children[labels[chromosome]] = used
                used += 1
            labels[chromosome] = children[labels[chromosome]]
    return labels


@routine
def _number_groups(members: Members, labels: Ints) -> tuple[Ints, Ints]:
    """`starts` and `of_member`, with a group for each label that each pool has."""
    highest = 0
    for label in labels:
        highest = max(highest, label)
    latest, of_member = np.full(highest + 1, ABSENT), np.full(len(members.shares), ABSENT)
    starts, count = np.zeros(len(members.starts), np.int64), 0
    for pool in range(len(starts) - 1):
        for member in range(members.starts[pool], members.starts[pool + 1]):
            if members.shares[member] > 0:
                label = labels[members.chromosomes[member]]
                if latest[label] < starts[pool]:
                    latest[label] = count
                    count += 1
                of_member[member] = latest[label]
        starts[pool + 1] = count
    return starts, of_member


@routine
def groups_of(model: Model, variants: Ints, values: Values) -> Groups:
    members = model.members
    labels = _patterns(model.candidates, variants) if model.candidates.both else _bands(values.sums, model.band)
    starts, of_member = _number_groups(members, labels)
    count = starts[-1]
    examples, reaches = np.empty(count, np.int64), np.zeros((count, 2))
    shares, means, variances = np.zeros(count), np.zeros(count), np.zeros(count)
    for member, group in enumerate(of_member):
        if group != ABSENT:
            examples[group] = members.chromosomes[member]
            shares[group] += members.shares[member]
            means[group] += members.shares[member] * values.sums[examples[group]]
    for group in range(count):
        means[group] /= shares[group]
    for member, group in enumerate(of_member):
        if group != ABSENT:
            distance = values.sums[members.chromosomes[member]] - means[group]
            variances[group] += members.shares[member] / shares[group] * distance * distance
            reaches[group, 0], reaches[group, 1] = max(reaches[group, 0], -distance), max(reaches[group, 1], distance)
    return Groups(starts, of_member, examples, shares, means, variances, reaches)


@leaf
def _count_classes(members: Members, groups: Groups) -> int:
    count = 0
    for kind in range(len(members.pools)):
        one, other = members.pools[kind, 0], members.pools[kind, 1]
        size = groups.starts[one + 1] - groups.starts[one]
        if other == COPY:
            count += size
        elif other == one:
            count += size * (size + 1) // 2
        else:
            count += size * (groups.starts[other + 1] - groups.starts[other])
    return count


@inline
def _describe(classes: Classes, place: int, values: Values, groups: Groups, one: int, other: int, share: float) -> None:
    classes.groups[place, 0], classes.groups[place, 1], classes.shares[place] = one, other, share
    if other == COPY:
        other, classes.variances[place] = one, 4 * groups.variances[one]
    else:
        classes.variances[place] = groups.variances[one] + groups.variances[other]
    extra = extra_value(values, groups.examples[one], groups.examples[other])
    classes.means[place] = groups.means[one] + groups.means[other] + extra


@routine
def classes_of(members: Members, values: Values, groups: Groups) -> Classes:
    count, starts, place = _count_classes(members, groups), np.zeros(len(members.pools) + 1, np.int64), 0
    classes = Classes(starts, np.empty((count, 2), np.int32), np.empty(count), np.empty(count), np.empty(count))
    for kind in range(len(members.pools)):
        pool, second_pool = members.pools[kind, 0], members.pools[kind, 1]
        for one in range(groups.starts[pool], groups.starts[pool + 1]):
            if second_pool == COPY:
                _describe(classes, place, values, groups, one, COPY, groups.shares[one])
                place += 1
                continue
            for other in range(
                one if second_pool == pool else groups.starts[second_pool], groups.starts[second_pool + 1]
            ):
                orders = 2 if second_pool == pool and other != one else 1
                _describe(
                    classes, place, values, groups, one, other, orders * groups.shares[one] * groups.shares[other]
                )
                place += 1
        starts[kind + 1] = place
    return classes


@kernel
def most_classes(model: Model, sets: Sets) -> int:
    most = 0
    for r in range(len(sets.variants)):
        values = values_of(model.candidates, sets.variants[r], sets.effects[r])
        most = max(most, _count_classes(model.members, groups_of(model, sets.variants[r], values)))
    return most


@kernel
def fill_moments(model: Model, sets: Sets, kind_shares: Floats, kind_offsets: Floats, moments: Floats) -> None:
    """`moments` is [2, data set]: the variance of the genetic value, and its covariance with the centred offsets."""
    for r in range(len(sets.variants)):
        values = values_of(model.candidates, sets.variants[r], sets.effects[r])
        classes = classes_of(model.members, values, groups_of(model, sets.variants[r], values))
        mean = variance = covariance = 0.0
        for kind, share in enumerate(kind_shares):
            for place in range(classes.starts[kind], classes.starts[kind + 1]):
                mean += share * classes.shares[place] * classes.means[place]
        for kind, share in enumerate(kind_shares):
            for place in range(classes.starts[kind], classes.starts[kind + 1]):
                weight, distance = share * classes.shares[place], classes.means[place] - mean
                variance += weight * (classes.variances[place] + distance * distance)
                covariance += weight * distance * kind_offsets[kind]
        moments[0, r], moments[1, r] = variance, covariance
