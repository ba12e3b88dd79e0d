"""Whether a null design can be tilted for a method, and under which name. It is cheap until it draws."""

import threading
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from haplopower.genetics.data import Batch
from haplopower.genetics.scope import Scope
from haplopower.numerics.arrays import Floats
from haplopower.numerics.random import stream_key
from haplopower.simulation.outcomes.continuous import Continuous
from haplopower.simulation.populations.haplotypes import Haplotypes
from haplopower.simulation.scenario import Simulator

if TYPE_CHECKING:
    from haplopower.simulation.tails.draws import TiltedCounts, TiltedPeople

REVISION = 1  # raise it whenever the same design and stream would give other data or weights
_MOST_KINDS, _MOST_CALLS = 20_000, 10_000_000  # pairs of chromosomes, or single ones; and those times the SNPs
_MOST_COMBINATIONS = 256  # of ancestries and binary covariates, where people are counted
_MOST_BLOCKS = 100  # regions or windows
_MOST_FROM_ERRORS = 0.1  # of an allele's copies
_PREPARING = threading.Lock()


@dataclass(frozen=True)
class Tilt:
    null: Simulator = field(compare=False)
    design: str  # the key of its design, by which two tilts are the same
    scope: Scope
    interaction: str  # as in Truth: the one that the method tests
    alpha: float
    heeds_outliers: bool = False  # whether a few extreme traits may make the method reject

    @property
    def identity(self) -> int:
        return stream_key(asdict(self.scope), self.interaction, self.alpha)

    @property
    def in_pairs(self) -> bool:
        """Whether a person's two chromosomes are drawn together."""
        scope, population = self.scope, self.null.population
        needs_both = scope.haplotypes or scope.all_haplotypes or scope.dominance
        return needs_both or population.keys.inbreeding > 0 or self.null.counter is not None

    @property
    def _errors_make_classes(self) -> bool:
        """They come after the tilt, so it would miss the rejections that such a class gives."""
        error, layout = self.null.genotyping.rates.error, self.null.layout
        if error == 0:
            return False
        if self.scope.haplotypes and any(len(region.loci) > 1 for region in layout.regions):
            return True
        return error > _MOST_FROM_ERRORS * min(min(locus.frequencies, default=0.0) for locus in layout.loci)

    @property
    def _has_outliers(self) -> bool:
        """The trait is not tilted, so the rare data set with a huge one would seldom be drawn."""
        outcome, normal = self.null.outcome, self.null.effect.setting.covariates.normal
        if not isinstance(outcome, Continuous):
            return False
        return outcome.keys.residuals != "normal" or any(column in normal for column in outcome.log_sd_ratios)

    @property
    def obstacle(self) -> str:
        """Why it cannot be drawn, or nothing."""
        null, effect, population = self.null, self.null.effect, self.null.population
        if not isinstance(population, Haplotypes) or effect.add_values or effect.selects:
            return "the population is not one of haplotypes"
        if effect.setting.covariates.tied:
            return "a covariate follows a haplotype"
        if self._errors_make_classes:
            return "genotyping errors make rare alleles or haplotypes of their own"
        if self.heeds_outliers and self._has_outliers:
            return "the trait has outliers, which the method may heed"
        if self.interaction not in ("", *null.layout.covariates):
            return "the test has an interaction of two regions"
        kinds = len(population.frequencies)
        if self.in_pairs:
            kinds = kinds * (kinds + 1) // 2
        if kinds > _MOST_KINDS or kinds * len(null.layout.loci) > _MOST_CALLS:
            return "the population has too many haplotypes"
        if null.counter and len(population.shares) << len(effect.setting.covariates.binary) > _MOST_COMBINATIONS:
            return "there are too many binary covariates"
        if (len(null.layout.loci) if self.scope.window else len(null.layout.regions)) > _MOST_BLOCKS:
            return "there are too many regions or windows"
        return ""

    def prepare(self) -> "TiltedCounts | TiltedPeople":
        with _PREPARING:
            return _prepared(self)

    def draw(self, key: int, first: int, count: int) -> tuple[Batch, Floats]:
        """As `Simulator.draw_units`, with the log of each data set's null likelihood over that of its drawing."""
        return self.prepare().draw(key, first, count)


@lru_cache(maxsize=32)
def _prepared(tilt: Tilt) -> "TiltedCounts | TiltedPeople":
    from haplopower.simulation.tails.draws import TiltedCounts, TiltedPeople  # scipy.sparse is slow to import
    from haplopower.simulation.tails.views import Space

    null, population = tilt.null, tilt.null.population
    space = Space.of(null, population, tilt.in_pairs)
    partner = null.layout.covariates.index(tilt.interaction) if tilt.interaction else None
    if null.counter is None:
        return TiltedPeople(null, space, tilt.scope, partner, tilt.alpha)
    return TiltedCounts(null, null.counter, space, tilt.scope, partner, tilt.alpha)
