"""Cases and controls under each replicate's own causal set, drawn exactly.

For a case with log odds t, expit(t) ≤ λ^λ (1 - λ)^(1 - λ) exp(λ t). In each cell of each class, take the highest
genetic value there and a λ that suits it. The bound then gives the cell's weight, and shifts the normal covariates. A
person is proposed by those weights, and kept by their own risk over the bound. Since a class's values differ little,
most are kept at any prevalence. A control is the mirror image.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haplopower.numerics import lanes, random
from haplopower.numerics.arrays import Flags, Floats, Ints, Words
from haplopower.numerics.jit import inline, kernel, leaf, routine
from haplopower.numerics.special import exp
from haplopower.simulation.effects.variants.classes import ABSENT, Classes, Groups, Model, classes_of, groups_of
from haplopower.simulation.effects.variants.values import Sets, Values, genetic_value, values_of
from haplopower.simulation.outcomes.logistic import expit
from haplopower.simulation.populations.base import Pairs
from haplopower.simulation.populations.diplotypes import COPY, Members
from haplopower.simulation.streams import pick

U = np.uint64
_STEP, _FARTHEST = 0.125, 20.0  # of the log odds at which bounds are listed; any bound is valid beyond them too
_AT_ONCE = 256  # proposals
_WORDS = 4  # for each: its cell, its two chromosomes, and whether it is kept


class Bounds(NamedTuple):
    """For cells whose highest log odds are `lowest`, and so on by steps, the bounds that waste the fewest."""

    spread: float  # the standard deviation of what the normal covariates add
    lowest: float
    slopes: Floats  # λ
    heights: Floats  # the logarithm of λ^λ (1 - λ)^(1 - λ)


class Drawn(NamedTuple):
    cells: Ints
    chromosomes: Pairs
    normal_parts: Floats


class _Within(NamedTuple):
    """Group g has the chromosomes from `starts[g]` to `starts[g + 1]`, with an alias table."""

    starts: Ints
    chromosomes: Ints
    keep: Floats
    alias: Ints


class _Proposals(NamedTuple):
    """For one status, each class in each of its kind's cells, with an alias table."""

    classes: NDArray[np.int32]
    cells: NDArray[np.int32]
    offsets: Floats  # the log odds of the status, without the genetic value or the normal covariates
    slopes: Floats
    ceilings: Floats  # the logarithm of the bound, where the normal covariates add nothing
    keep: Floats
    alias: Ints


def bounds_for(spread: float) -> Bounds:
    """The best bound touches at the mode, where the log odds are the cell's plus λ spread²."""
    touching = np.arange(-_FARTHEST, _FARTHEST, _STEP)
    of_cells = touching - expit(-touching) * spread**2
    slopes = expit(-np.interp(np.arange(of_cells[0], _FARTHEST, _STEP), of_cells, touching))
    return Bounds(spread, float(of_cells[0]), slopes, slopes * np.log(slopes) + (1 - slopes) * np.log1p(-slopes))


@leaf
def _make_alias_table(keep: Floats, alias: Ints, scratch: Ints) -> None:
    """As `random.alias_table`, from the weights in `keep`."""
    size, total = len(keep), 0.0
    for weight in keep:
        total += weight
    short, spare = 0, size  # two stacks, from either end of `scratch`
    for slot in range(size):
        keep[slot], alias[slot] = keep[slot] * size / total, slot
        if keep[slot] < 1:
            scratch[short] = slot
            short += 1
        else:
            spare -= 1
            scratch[spare] = slot
    while short > 0 and spare < size:
        slot, donor = scratch[short - 1], scratch[spare]
        alias[slot] = donor
        keep[donor] -= 1 - keep[slot]
        if keep[donor] < 1:
            scratch[short - 1] = donor
            spare += 1
        else:
            short -= 1


@routine
def _within(members: Members, groups: Groups) -> _Within:
    count = len(groups.shares)
    starts, filled = np.zeros(count + 1, np.int64), np.zeros(count, np.int64)
    for group in groups.of_member:
        if group != ABSENT:
            starts[group + 1] += 1
    for group in range(count):
        starts[group + 1] += starts[group]
    size = starts[count]
    chromosomes, keep, alias = np.empty(size, np.int64), np.empty(size), np.empty(size, np.int64)
    for member, group in enumerate(groups.of_member):
        if group != ABSENT:
            place = starts[group] + filled[group]
            chromosomes[place], keep[place] = members.chromosomes[member], members.shares[member]
            filled[group] += 1
    scratch = np.empty(size, np.int64)
    for group in range(count):
        _make_alias_table(keep[starts[group] : starts[group + 1]], alias[starts[group] : starts[group + 1]], scratch)
    return _Within(starts, chromosomes, keep, alias)


@routine
def _proposals(model: Model, bounds: Bounds, groups: Groups, classes: Classes, shift: float, status: int) -> _Proposals:
    sign, combinations = 2.0 * status - 1.0, model.offsets.shape[1]
    size = len(classes.shares) * combinations
    numbers, cells, alias = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int64)
    offsets, slopes, ceilings, keep = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for kind in range(len(model.offsets)):
        for number in range(classes.starts[kind], classes.starts[kind + 1]):
            one, other = classes.groups[number, 0], classes.groups[number, 1]
            reach = groups.reaches[one, status] + groups.reaches[one if other == COPY else other, status]
            for combination in range(combinations):
                place = number * combinations + combination
                numbers[place], cells[place] = number, kind * combinations + combination
                offsets[place] = sign * (model.offsets[kind, combination] + shift)
                highest = offsets[place] + sign * classes.means[number] + reach
                bound = min(max(int((highest - bounds.lowest) / _STEP + 0.5), 0), len(bounds.slopes) - 1)
                slopes[place] = bounds.slopes[bound]
                ceilings[place] = bounds.heights[bound] + slopes[place] * highest
                keep[place] = model.shares[kind, combination] * classes.shares[number]
    for place in range(size):
        keep[place] *= exp(ceilings[place] + (slopes[place] * bounds.spread) ** 2 / 2)
    _make_alias_table(keep, alias, np.empty(size, np.int64))
    return _Proposals(numbers, cells, offsets, slopes, ceilings, keep, alias)


@inline
def _member(within: _Within, group: int, word: np.uint64) -> int:
    begin = within.starts[U(group)]
    slot = pick(random.to_unit(word), within.keep, within.alias, begin, within.starts[U(group + 1)] - begin)
    return within.chromosomes[U(begin + slot)]


@leaf
def _propose(
    proposals: _Proposals,
    classes: Classes,
    within: _Within,
    values: Values,
    sign: float,
    spread: float,
    words: Words,
    normals: Floats,
    who: Ints,
    figures: Floats,
) -> None:
    """A person for each of the normals, which become what the normal covariates add.

    `who` gets their cells and two chromosomes. The first row of `figures` gets a number that is below 1 for those who
    are kept, and the second is scratch.
    """
    count, log_odds, log_bounds = len(normals), figures[0], figures[1]
    for k in range(count):
        place = U(pick(random.to_unit(words[k]), proposals.keep, proposals.alias, 0, len(proposals.keep)))
        number, slope = U(proposals.classes[place]), proposals.slopes[place]
        one = other = _member(within, classes.groups[number, 0], words[U(count + k)])
        if classes.groups[number, 1] != COPY:
            other = _member(within, classes.groups[number, 1], words[U(2 * count + k)])
        part = spread * (slope * spread + normals[k])
        who[0, k], who[1, k], who[2, k], normals[k] = proposals.cells[place], one, other, sign * part
        log_odds[k] = proposals.offsets[place] + sign * genetic_value(values, one, other) + part
        log_bounds[k] = proposals.ceilings[place] + slope * part
    chances = words[3 * count :]
    for k in range(count):
        log_odds[k] = random.to_unit(chances[k]) * (exp(log_bounds[k]) + exp(log_bounds[k] - log_odds[k]))


@kernel
def draw_people(
    key: int, first: int, model: Model, bounds: Bounds, sets: Sets, shifts: Floats, affected: Flags, drawn: Drawn
) -> None:
    state, streams = np.empty(4, np.uint64), np.empty(lanes.LANE_WORDS, np.uint64)
    words, normals = np.empty(_WORDS * _AT_ONCE, np.uint64), np.zeros(_AT_ONCE)
    who, figures = np.empty((3, _AT_ONCE), np.int64), np.empty((2, _AT_ONCE))
    people = np.empty(affected.shape[1], np.int64)
    for r in range(len(affected)):
        random.seed(state, key, first + r)
        lanes.split(state, streams)
        values = values_of(model.candidates, sets.variants[r], sets.effects[r])
        groups = groups_of(model, sets.variants[r], values)
        classes, within = classes_of(model.members, values, groups), _within(model.members, groups)
        cells, chromosomes, parts = drawn.cells[r], drawn.chromosomes[r], drawn.normal_parts[r]
        for status in range(2):
            proposals, sign = _proposals(model, bounds, groups, classes, shifts[r], status), 2.0 * status - 1.0
            needed = found = 0
            for i in range(len(people)):
                people[U(needed)] = i
                needed += affected[r, i] == status
            while found < needed:
                count = min(_AT_ONCE, lanes.padded(needed - found))
                lanes.fill_words(streams, words[: _WORDS * count])
                if bounds.spread:
                    lanes.fill_normals(streams, normals[:count])
                _propose(proposals, classes, within, values, sign, bounds.spread, words, normals[:count], who, figures)
                for k in range(count):
                    if found == needed:
                        break
                    own = U(people[U(found)])  # one who is not kept is written over, which spares a branch
                    cells[own], chromosomes[0, own], chromosomes[1, own] = who[0, k], who[1, k], who[2, k]
                    parts[own] = normals[k]
                    found += figures[0, k] < 1.0
