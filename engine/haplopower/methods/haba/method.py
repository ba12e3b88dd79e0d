"""The `haba` method: its options, its test, and its results by name."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr

from haplopower.errors import InputError, listing
from haplopower.genetics.data import Batch, Layout, TraitType
from haplopower.genetics.outcomes import Causes, Fits
from haplopower.genetics.pairs import coding_of
from haplopower.genetics.phasing import PHASED
from haplopower.genetics.rules import MOST_MARKERS, MOST_REGIONS
from haplopower.methods.base import Draw, Outputs, Test, TestingMethod
from haplopower.methods.blind_spots import ignored_confounders, main_haplotypes, often_too_rare, unfitted_interaction
from haplopower.methods.haba.crossing import MOST_HAPLOTYPES
from haplopower.methods.haba.failures import FAILURES, why_no_rule
from haplopower.methods.haba.haplotypes import Calls, call_haplotypes
from haplopower.methods.haba.ranking import Found
from haplopower.methods.haba.search import SAME, Search, accuracy, readable_rule
from haplopower.methods.haba.statuses import COPIES, Statuses, statuses_of
from haplopower.methods.rarity import Rarity
from haplopower.methods.shared.permutation import sequential_test, tail_share
from haplopower.numerics.arrays import Floats, Ints
from haplopower.numerics.random import stream_key
from haplopower.settings import Whole

_STATUSES = ("regular", "region_unphased")
_RARITY = Rarity(frequency=0.01, copies=20)
_MOST_PEOPLE, _MOST_BYTES = 2_000_000, 1_000_000_000
_NULL_GENOTYPES = 1_000_000  # simulated at a time for a shared null
_HALT_AFTER, _GA_PERMUTATIONS = 300, 199
_USUAL_PEOPLE = 2000
_PERMUTATIONS = {12: 4999, 50: 999, 150: 499, np.inf: 99}  # by the most regions, of the usual number of people


class Haba(TestingMethod):
    revision: ClassVar = 3
    infers_haplotypes: ClassVar = True
    view: ClassVar = "haplopower.methods.haba.view:HabaView"
    outcomes: ClassVar = (TraitType.BINARY,)

    search: Literal["beam", "ga"] = Field("beam", description='"ga" is the genetic algorithm of the paper')
    penalty: Literal["mdl", "none"] = Field("mdl", description='"none" ranks rules by the fitness of the paper')
    halt_after: Whole | None = Field(None, ge=1, le=1_000_000, description="iterations without a gain that end the GA")
    max_markers: Whole = Field(8, ge=1, le=MOST_MARKERS, description="the size of the longest rule")
    permutations: Whole | None = Field(None, ge=0, le=1_000_000, description="the size of the null; 0 for no test")
    folds: Whole | None = Field(None, ge=2, le=100, description="for held-out sensitivity and specificity")
    max_haplotypes: Whole = Field(
        8, ge=2, le=MOST_HAPLOTYPES, description="per region; beyond it the rarest are pooled"
    )
    min_frequency: float | None = Field(
        None, ge=0, le=0.5, description="rarer haplotypes are pooled; by default 0.01, or 20 copies if fewer"
    )
    min_posterior: float = Field(0.5, ge=0, lt=1, description="a pair of haplotypes must be likelier, or is missing")

    _null: Floats | None = PrivateAttr(None)  # sorted; shared by the replicates of a scenario

    @property
    def takes_all_regions(self) -> bool:
        return True

    def outputs(self, layout: Layout) -> Outputs:
        self._check(layout)
        size = self._permutations(layout)
        note = "the test does not adjust for the covariates" if layout.covariates and self.is_classical else ""
        tests = {"association": Test(1 / (size + 1), size, note=note)} if size else {}
        return Outputs(_STATUSES, FAILURES, tests)

    def blind_spots(self, layout: Layout, causes: Causes) -> list[str]:
        sentences, lowest = [], _RARITY.limit(self.min_frequency, layout.people)
        if causes.markers > self.max_markers:
            sentences.append(
                f"cannot find the true rule, which has {causes.markers} markers: max_markers is {self.max_markers}, "
                f"and can be up to {MOST_MARKERS}."
            )
        if rare := often_too_rare(main_haplotypes(causes), layout.people, lowest):
            sentences.append(f"pools {rare} with any others that are rarer than {lowest:.3g}. Lower min_frequency.")
        if pooled := self._beyond_max_haplotypes(layout, causes):
            sentences.append(
                f"pools {pooled}: max_haplotypes is {self.max_haplotypes}, and can be up to {MOST_HAPLOTYPES}."
            )
        sentences += unfitted_interaction(causes, "regions")
        return sentences + ignored_confounders(causes) if self.is_classical else sentences

    def adjusts(self, layout: Layout) -> bool:
        return bool(layout.covariates) and not self.is_classical

    def _searched(self, layout: Layout) -> int:
        """The most people that a search sees, with their copies."""
        return COPIES * layout.people if self.adjusts(layout) else layout.people

    def _beyond_max_haplotypes(self, layout: Layout, causes: Causes) -> str:
        """In words, or nothing."""
        if causes.markers and not causes.haplotypes:  # the rule may fall on any region
            fewest = min(len(region.loci[0].alleles) if len(region.loci) == 1 else 0 for region in layout.regions)
            return "haplotypes that the true rule may tell apart" if fewest > self.max_haplotypes else ""
        most = self.max_haplotypes
        pooled = [own.name for own in main_haplotypes(causes) if own.among > most and own.commoner >= most - 1]
        return f"the causal haplotype {listing(pooled, 3)} with others" if pooled else ""

    def _check(self, layout: Layout) -> None:
        if self.halt_after is not None and self.search != "ga":
            raise InputError(f'halt_after = {self.halt_after} goes with search = "ga" only. Add that, or remove it.')
        if not 1 <= len(layout.regions) <= MOST_REGIONS:
            raise InputError(f"it takes 1 to {MOST_REGIONS:,} regions, and these data have {len(layout.regions):,}.")
        if layout.people > _MOST_PEOPLE:
            raise InputError(f"it takes up to {_MOST_PEOPLE:,} people, and these data have {layout.people:,}.")
        possible = [coding_of(region).allele_counts.prod(dtype=float) for region in layout.regions]
        masks = sum(2 ** min(count, self.max_haplotypes) for count in possible)
        # The bitsets; and for the scan of pairs, each region's list of people and one block of rows.
        size = (masks / 8 + 4 * len(possible) + max(128, 2 ** (self.max_haplotypes - 1))) * self._searched(layout)
        if size > _MOST_BYTES:
            raise InputError(
                f"{len(layout.regions):,} regions of {layout.people:,} people may need {size / 1e9:.1f} GB, and the "
                f"limit is {_MOST_BYTES / 1e9:g}. Use fewer regions, or lower max_haplotypes = {self.max_haplotypes}."
            )

    def _permutations(self, layout: Layout) -> int:
        """By default, fewer as a search costs more."""
        if self.permutations is not None:
            return self.permutations
        if self.search == "ga":
            return _GA_PERMUTATIONS
        work = len(layout.regions) * max(1.0, layout.people / _USUAL_PEOPLE) ** 0.5
        return next(count for regions, count in _PERMUTATIONS.items() if work <= regions)

    @property
    def searcher(self) -> Search:
        halt_after = (self.halt_after or _HALT_AFTER) if self.search == "ga" else None
        return Search(self.penalty == "mdl", self.max_markers, halt_after)

    def prepare(self, batch: Batch) -> tuple[Calls, Statuses, Ints]:
        """The last is each data set's failure to fit the covariates, if any."""
        lowest = _RARITY.limit(self.min_frequency, batch.layout.people)
        calls = call_haplotypes(batch, self.max_haplotypes, lowest, self.min_posterior)
        return calls, *statuses_of(batch.trait, batch.covariates[:, :0] if self.is_classical else batch.covariates)

    def shared_parts(self, layout: Layout, draw: Draw, key: int) -> list[Callable[[], Floats]]:
        """The shared null is of the scenario's own data sets, each permuted once."""
        size, step = self._permutations(layout), max(1, _NULL_GENOTYPES // (layout.people * len(layout.loci)))
        return [partial(self._null_part, draw, key, first, min(step, size - first)) for first in range(0, size, step)]

    def _null_part(self, draw: Draw, key: int, first: int, count: int) -> Floats:
        calls, statuses, _ = self.prepare(draw(first, count))
        return self.searcher.permuted(calls, np.arange(count), statuses, key, first)[1]

    def with_shared(self, parts: list[Floats]) -> Self:
        ready, null = self.model_copy(), np.concatenate(parts)
        ready._null = np.sort(null[np.isfinite(null)])  # as for the replicates, only data that can be searched count
        return ready

    def permuted_accuracy(self, batch: Batch, key: int, count: int) -> tuple[Floats, Floats]:
        """The sensitivity and specificity of the rules found on `count` permutations of a batch of one."""
        calls, statuses, _ = self.prepare(batch)
        found, _ = self.searcher.permuted(calls, np.zeros(count, np.int64), statuses, key, 0)
        return accuracy(found.tallies[:, 0])[1:]

    def run(self, calls: Calls, statuses: Statuses, key: int, first: int) -> tuple[Found, Floats]:
        """What was found, and its statistics; NaN where there is none."""
        which = np.arange(len(statuses.labels))
        found = self.searcher.run(calls, which, statuses, key, first + which)
        return found, np.where(np.isfinite(found.scores), self.searcher.statistics(found, statuses), np.nan)

    def own_test(self, calls: Calls, r: int, statuses: Statuses, observed: float, key: int) -> tuple[float, int]:
        """The p-value of data set r, and the permutations done."""
        most = self._permutations(calls.layout)
        if np.isnan(observed) or most == 0:
            return np.nan, 0

        def permute(first: int, count: int) -> Floats:
            return self.searcher.permuted(calls, np.full(count, r), statuses, key, first)[1]

        test = sequential_test(permute, observed - SAME, most)
        return test.p, len(test.statistics)

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        calls, statuses, unfitted = self.prepare(batch)
        found, statistics = self.run(calls, statuses, key, first)
        statistic, keys = statistics[:, 0], [stream_key(key, first + r) for r in range(len(batch))]
        if self._null is None:
            p = np.array([self.own_test(calls, r, statuses, statistic[r], own)[0] for r, own in enumerate(keys)])
        else:
            p = tail_share(self._null, statistic - SAME)
        return self.fits(batch, calls, statuses, unfitted, found, statistic, p, keys)

    def fits(
        self,
        batch: Batch,
        calls: Calls,
        statuses: Statuses,
        unfitted: Ints,
        found: Found,
        statistic: Floats,
        p: Floats,
        keys: list[int],
    ) -> Fits:
        failed, count = np.isnan(statistic), len(statistic)
        status = (calls.phasing != PHASED).any(axis=1).astype(np.int64)
        for r in np.flatnonzero(failed).tolist():
            status[r] = len(_STATUSES) + FAILURES.index(why_no_rule(batch, calls, r, statuses.labels[r], unfitted[r]))
        for_cases, sensitivity, specificity = accuracy(found.tallies[:, 0])
        texts, groups, sizes = [""] * count, [""] * count, np.zeros(count)
        for r in np.flatnonzero(~failed).tolist():
            rule, case = readable_rule(calls, r, found.rules[r, 0], bool(for_cases[r]))
            texts[r] = rule.text({region: calls.names(r, region) for region in rule.regions if region in calls.codes})
            groups[r], sizes[r] = "case" if case else "control", len(rule.markers)

        targets: dict[str, dict[str, Any]] = {}
        if self._permutations(calls.layout):
            targets["association"] = {"statistic": statistic, "p": p}
        targets |= {"rule": {"choice": np.array(texts)}, "predicts": {"choice": np.array(groups)}}
        scores = {"markers": sizes, "sensitivity": sensitivity, "specificity": specificity}
        if self.folds:
            held = [self.searcher.held_out(calls, r, statuses, self.folds, own)[0] for r, own in enumerate(keys)]
            scores["held_out_sensitivity"], scores["held_out_specificity"] = np.array(held).T
        if self.search == "ga":
            scores["iterations"] = found.iterations.astype(float)
        return Fits(status, targets, {("rule", name): np.where(failed, np.nan, v) for name, v in scores.items()})
