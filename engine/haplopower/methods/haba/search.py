"""Running either search on called haplotypes: on the data as they are, on permutations, and on folds."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from haplopower.genetics.rule_codes import WIDTH, decode_rule
from haplopower.genetics.rules import Rule
from haplopower.methods.haba.beam import beam_search
from haplopower.methods.haba.fitness import CASE, CONTROL, LEFT_OUT, ONE_CASE, Criterion
from haplopower.methods.haba.genetic import genetic_search
from haplopower.methods.haba.haplotypes import Calls
from haplopower.methods.haba.ranking import Found
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.numerics.random import stream_key

_ODDS = 10  # by which each marker of the chosen rule must earn its place
_MIXED = 4  # the odds against a rule that has both plain markers and complements
SAME = 1e-9  # statistics this close are equal


@lru_cache(maxsize=4)
def criterion_of(penalised: bool, regions: int, people: int) -> Criterion:
    """A marker costs the logarithm of the regions times the masks that it could have had.

    Among few regions, those already in the rule leave fewer to choose from, so the count is lowered by three, though
    never below half. The margin takes that back, for a marker judged on its own.
    """
    shape_cost, numbers = np.zeros((WIDTH, WIDTH)), np.arange(people + 1.0)
    x_log_x = numbers * np.log(np.maximum(numbers, 1.0))
    if not penalised:
        return Criterion(False, shape_cost, 0.0, x_log_x)
    choices = max(regions - 3, regions / 2)
    for size in range(1, WIDTH):
        for complements in range(size + 1):
            mixtures = _MIXED * math.comb(size, complements) if 0 < complements < size else 1
            shape_cost[size, complements] = size * math.log(choices) + math.log(mixtures)
    return Criterion(True, shape_cost, math.log(_ODDS * regions / choices), x_log_x)


def labels_of(trait: Floats) -> Bytes:
    return np.select([trait == 1, trait == 0], [CASE, CONTROL], LEFT_OUT).astype(np.int8)


def accuracy(tallies: Ints) -> tuple[Flags, Floats, Floats]:
    """From `Found.tallies`: whether each rule predicts cases, and the shares of cases and controls it gets right."""
    cases, controls = np.divmod(tallies, ONE_CASE)
    with np.errstate(invalid="ignore"):
        in_cases, in_controls = cases[..., 0] / cases[..., 1], controls[..., 0] / controls[..., 1]
        not_in_cases = (cases[..., 1] - cases[..., 0]) / cases[..., 1]
        not_in_controls = (controls[..., 1] - controls[..., 0]) / controls[..., 1]
    for_cases = in_cases >= in_controls
    return for_cases, np.where(for_cases, in_cases, not_in_cases), np.where(for_cases, not_in_controls, in_controls)


@dataclass(frozen=True)
class Search:
    penalised: bool
    max_markers: int
    halt_after: int | None  # of the genetic algorithm; None for the default search

    def run(self, calls: Calls, which: Ints, labels: Bytes, key: int, counters: Ints) -> Found:
        """Search data set `which[i]` with `labels[i]`. Without both groups or any variation, nothing is found."""
        usable = (labels == CASE).any(axis=1) & (labels == CONTROL).any(axis=1) & (calls.counts[which] > 1).any(axis=1)
        part, whole = self._nothing(int(usable.sum())), self._nothing(len(which))
        criterion = criterion_of(self.penalised, *calls.classes.shape[1::2])
        problem = (calls.classes, calls.counts, which[usable], labels[usable], criterion, part)
        if self.halt_after is None:
            beam_search(*problem)
        else:
            genetic_search(*problem, self.halt_after, key, counters[usable])
        for into, values in zip(whole, part, strict=True):
            into[usable] = values
        return whole

    def _nothing(self, count: int) -> Found:
        shape = (count, self.max_markers + 1)
        rules, tallies = np.zeros((*shape, WIDTH), np.int64), np.zeros((*shape, 2), np.int64)
        return Found(rules, np.full(shape, -np.inf), tallies, np.zeros(count, np.int64))

    def statistics(self, found: Found, labels: Bytes) -> Floats:
        """[search, size]: the penalised log likelihood ratio, or the fitness. -inf where nothing was found."""
        if self.penalised:
            return found.scores
        pairs = np.count_nonzero(labels == CASE, axis=1) * np.count_nonzero(labels == CONTROL, axis=1)
        return 1 + found.scores / np.maximum(pairs, 1)[:, None]

    def permuted(self, calls: Calls, which: Ints, labels: Bytes, key: int, first: int) -> tuple[Found, Floats]:
        """Search each of the data sets `which` with its labels shuffled; these are permutations `first` onwards."""
        shuffled = np.random.default_rng([key, first]).permuted(labels[which], axis=1)
        found = self.run(calls, which, shuffled, key, first + np.arange(len(which)))
        return found, self.statistics(found, shuffled)[:, 0]

    def held_out(self, calls: Calls, data_set: int, labels: Bytes, folds: int, key: int) -> Floats:
        """[size, 2]: sensitivity and specificity by stratified cross-validation, the whole search redone in each fold.

        NaN for a size that the search did not reach in every fold.
        """
        own, key = labels[data_set], stream_key(key, "folds")
        order = np.random.default_rng(key).permutation(len(own))
        fold = np.empty(len(own), np.int64)
        fold[order[np.argsort(own[order], kind="stable")]] = np.arange(len(own)) % folds
        held = fold == np.arange(folds)[:, None]
        training = np.where(held, LEFT_OUT, own).astype(np.int8)
        found = self.run(calls, np.full(folds, data_set), training, key, np.arange(folds))
        for_cases, people = accuracy(found.tallies)[0], calls.classes[data_set]
        right, counted = np.zeros((2, self.max_markers + 1, 2))
        for number, size in product(range(folds), np.flatnonzero(np.isfinite(found.scores).all(axis=0))):
            rule = decode_rule(found.rules[number, size], lambda region: list(range(calls.counts[data_set, region])))
            tested, called_case = held[number] & rule.typed(people), rule.holds(people) == for_cases[number, size]
            for column, group in enumerate((CASE, CONTROL)):
                counted[size, column] += np.count_nonzero(tested & (own == group))
                right[size, column] += np.count_nonzero(tested & (own == group) & (called_case == group))
        return right / np.where(counted > 0, counted, np.nan)


def readable_rule(calls: Calls, data_set: int, codes: Ints, for_cases: bool) -> tuple[Rule, bool]:
    """A found rule over the regions' own haplotypes, as its dual if that has fewer complements; and its group."""
    rule = decode_rule(codes, lambda region: calls.haplotype_classes(data_set, region))
    if 2 * sum(marker.complement for marker in rule.markers) > len(rule.markers) and (dual := rule.dual()):
        return dual, not for_cases
    return rule, for_cases
