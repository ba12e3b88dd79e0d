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
from haplopower.methods.haba.statuses import COPIES, Statuses
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints
from haplopower.numerics.random import stream_key

_ODDS = 10  # by which each marker of the chosen rule must earn its place
_MIXED = 4  # the odds against a rule that has both plain markers and complements
SAME = 1e-9  # statistics this close are equal


@lru_cache(maxsize=4)
def criterion_of(penalised: bool, regions: int, people: int, copies: int = 1) -> Criterion:
    """A marker costs the logarithm of the regions times the masks that it could have had.

    Among few regions, those already in the rule leave fewer to choose from, so the count is lowered by three, though
    never below half. The margin takes that back, for a marker judged on its own. Where `copies` stand for
    one person, likelihood ratios are that many times too large, and so the costs are made so too.
    """
    shape_cost, numbers = np.zeros((WIDTH, WIDTH)), np.arange(copies * people + 1.0)
    x_log_x = numbers * np.log(np.maximum(numbers, 1.0))
    if not penalised:
        return Criterion(False, shape_cost, 0.0, x_log_x, 0.0)
    choices = max(regions - 3, regions / 2)
    for size in range(1, WIDTH):
        for complements in range(size + 1):
            mixtures = _MIXED * math.comb(size, complements) if 0 < complements < size else 1
            shape_cost[size, complements] = size * math.log(choices) + math.log(mixtures)
    return Criterion(True, copies * shape_cost, copies * math.log(_ODDS * regions / choices), x_log_x, float(copies))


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

    def run(self, calls: Calls, which: Ints, statuses: Statuses, key: int, counters: Ints) -> Found:
        """Search data set `which[i]` with row i of `statuses`. Without both groups or any variation, nothing is found.

        With covariates, the tallies are of copies.
        """
        labels, copies, _ = statuses
        usable = statuses.counted(CASE).any(axis=1) & statuses.counted(CONTROL).any(axis=1)
        usable &= (calls.counts[which] > 1).any(axis=1)
        whole, (regions, people) = self._nothing(len(which)), calls.classes.shape[1::2]
        if copies is None:
            part, criterion = self._nothing(int(usable.sum())), criterion_of(self.penalised, regions, people)
            self._search(
                calls.classes, calls.counts, which[usable], labels[usable], criterion, part, key, counters[usable]
            )
            for into, values in zip(whole, part, strict=True):
                into[usable] = values
            return whole

        most = max(people, math.ceil(copies.sum(axis=1).max() / COPIES))  # more than the people only by rounding
        criterion, only = criterion_of(self.penalised, regions, most, COPIES), np.zeros(1, np.int64)
        for i in np.flatnonzero(usable).tolist():
            copied, part = np.repeat(np.arange(people), copies[i]), Found._make(values[i : i + 1] for values in whole)
            classes, counts = calls.classes[which[i], None].take(copied, axis=3), calls.counts[which[i], None]
            self._search(classes, counts, only, labels[i, copied][None], criterion, part, key, counters[i : i + 1])
        return whole._replace(scores=whole.scores / COPIES) if self.penalised else whole

    def _search(
        self,
        classes: Bytes,
        counts: Ints,
        which: Ints,
        labels: Bytes,
        criterion: Criterion,
        found: Found,
        key: int,
        counters: Ints,
    ) -> None:
        if self.halt_after is None:
            beam_search(classes, counts, which, labels, criterion, found)
        else:
            genetic_search(classes, counts, which, labels, criterion, found, self.halt_after, key, counters)

    def _nothing(self, count: int) -> Found:
        shape = (count, self.max_markers + 1)
        rules, tallies = np.zeros((*shape, WIDTH), np.int64), np.zeros((*shape, 2), np.int64)
        return Found(rules, np.full(shape, -np.inf), tallies, np.zeros(count, np.int64))

    def statistics(self, found: Found, statuses: Statuses) -> Floats:
        """[search, size]: the penalised log likelihood ratio, or the fitness. -inf where nothing was found."""
        if self.penalised:
            return found.scores
        pairs = statuses.counted(CASE).sum(axis=1) * statuses.counted(CONTROL).sum(axis=1)
        return 1 + found.scores / np.maximum(pairs, 1)[:, None]

    def permuted(self, calls: Calls, which: Ints, statuses: Statuses, key: int, first: int) -> tuple[Found, Floats]:
        """Search each of the data sets `which` with its labels shuffled; these are permutations `first` onwards."""
        shuffled = statuses.take(which).shuffled(np.random.default_rng([key, first]))
        found = self.run(calls, which, shuffled, key, first + np.arange(len(which)))
        return found, self.statistics(found, shuffled)[:, 0]

    def held_out(self, calls: Calls, data_set: int, statuses: Statuses, folds: int, key: int) -> Floats:
        """[size, 2]: sensitivity and specificity by stratified cross-validation, the whole search redone in each fold.

        NaN for a size that the search did not reach in every fold.
        """
        repeated, key = statuses.take(np.full(folds, data_set)), stream_key(key, "folds")
        own, weights = repeated.labels[0], [repeated.counted(group)[0] for group in (CASE, CONTROL)]
        order = np.random.default_rng(key).permutation(len(own))
        fold = np.empty(len(own), np.int64)
        fold[order[np.argsort(own[order], kind="stable")]] = np.arange(len(own)) % folds
        held = fold == np.arange(folds)[:, None]
        training = repeated._replace(labels=np.where(held, LEFT_OUT, own).astype(np.int8))
        found = self.run(calls, np.full(folds, data_set), training, key, np.arange(folds))
        for_cases, people = accuracy(found.tallies)[0], calls.classes[data_set]
        right, counted = np.zeros((2, self.max_markers + 1, 2))
        for number, size in product(range(folds), np.flatnonzero(np.isfinite(found.scores).all(axis=0))):
            rule = decode_rule(found.rules[number, size], lambda region: list(range(calls.counts[data_set, region])))
            tested, called_case = held[number] & rule.typed(people), rule.holds(people) == for_cases[number, size]
            for column, group in enumerate((CASE, CONTROL)):
                counted[size, column] += weights[column][tested].sum()
                right[size, column] += weights[column][tested & (called_case == group)].sum()
        return right / np.where(counted > 0, counted, np.nan)


def readable_rule(calls: Calls, data_set: int, codes: Ints, for_cases: bool) -> tuple[Rule, bool]:
    """A found rule over the regions' own haplotypes, as its dual if that has fewer complements; and its group."""
    rule = decode_rule(codes, lambda region: calls.haplotype_classes(data_set, region))
    if 2 * sum(marker.complement for marker in rule.markers) > len(rule.markers) and (dual := rule.dual()):
        return dual, not for_cases
    return rule, for_cases
