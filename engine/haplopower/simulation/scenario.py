"""The simulator of one scenario, made of its parts. It picks the fastest exact way to draw."""

from dataclasses import replace
from typing import Any

from haplopower.genetics.data import Batch
from haplopower.genetics.outcomes import Causes, Fits, Scores
from haplopower.numerics.arrays import Ints
from haplopower.simulation.effects.base import Effect
from haplopower.simulation.keys import Part
from haplopower.simulation.outcomes.base import Status
from haplopower.simulation.outcomes.liability import Liability
from haplopower.simulation.populations.reading import Reader
from haplopower.simulation.sampling.cases import ByRejection, FromCells, FromNewCells, GivenStatus
from haplopower.simulation.sampling.counts import Counter
from haplopower.simulation.sampling.genotyping import Genotyping
from haplopower.simulation.sampling.tilting import ByTilting
from haplopower.simulation.streams import stage


class Simulator:
    """It must pickle."""

    def __init__(self, effect: Effect, genotyping: Genotyping) -> None:
        self.effect, self.genotyping, setting = effect, genotyping, effect.setting
        self.population, self.outcome, self.sample = setting.population, setting.outcome, setting.sample
        self.source = effect.source(effect.baseline, genotyping.keys.phased)
        self.layout = genotyping.layout(self.source.layout)
        self.source = replace(self.source, reader=self._reader())
        self.own_way = effect.own_way(self.source)
        self.truth = genotyping.truth(effect.truth(), self.source.layout)
        self.given_status = (
            self._way_to_draw(self.outcome) if isinstance(self.outcome, Status) and self.sample.cases else None
        )
        self.counter = self._counter()

    def _counter(self) -> Counter | None:
        """If people fall into few kinds. No method has a say, so a data set is the same whichever are in the study."""
        effect, predictor = self.effect, self.source.predictor
        if not isinstance(self.outcome, Status) or len(predictor.effects) or len(predictor.hidden):
            return None
        if effect.add_values or effect.selects or self.own_way or self.lists_carriers:
            return None
        counter = Counter(self.source, self.outcome, self.sample, self.genotyping, self.layout)
        return counter if counter.pays else None

    def _reader(self) -> Reader | None:
        """None where the effect needs every allele, or where looking up a few whole genotypes is quicker."""
        if self.effect.add_values is not None or self.effect.selects is not None:
            return None
        reader = self.population.reader(self.genotyping.typed, self.genotyping.rates.share)
        is_listed = self.source.predictor.cells.kinds.alleles is not None
        return None if reader is None or (is_listed and not reader.lists_carriers) else reader

    def _way_to_draw(self, outcome: Status) -> GivenStatus:
        """Of cases and controls."""
        effect = self.effect
        if effect.selects is not None:
            return effect.selects
        if self.own_way is not None:
            return self.own_way
        if effect.add_values is None:
            return FromCells(self.source, outcome)
        if effect.by_genotype:
            return FromNewCells(self.source, outcome, effect.add_values)
        if effect.by_gene and isinstance(outcome, Liability):
            return ByTilting(self.source, outcome, effect.add_values, effect.by_gene)
        prevalence = outcome.prevalence(effect.whole)
        return ByRejection(self.source, outcome, effect.add_values, effect.ends, prevalence, self.sample.share_affected)

    @property
    def _parts(self) -> list[Part]:
        return [
            self.population,
            self.effect.setting.covariates,
            self.effect,
            self.outcome,
            self.sample,
            self.genotyping,
        ]

    @property
    def identity(self) -> dict[str, Any]:
        """All that decides the data, as JSON. It seeds the replicates and names them in the store."""
        return {part.name: part.identity for part in self._parts}

    @property
    def revisions(self) -> dict[str, int | str]:
        """Of the parts, by name. Stored results are keyed on them."""
        return {part.name: part.revision for part in self._parts} | self.effect.revisions

    @property
    def holds_the_interpreter(self) -> bool:
        """Whether it runs Python for each data set, and so needs processes to run in parallel."""
        return self.effect.runs_python or isinstance(self.given_status, FromNewCells | ByTilting | ByRejection)

    @property
    def lists_carriers(self) -> bool:
        """Whether its batches' calls are `Carriers`."""
        return self.source.reader is not None and self.source.reader.lists_carriers

    @property
    def data_set_bytes(self) -> int:
        """As expected, before any method asks for `Batch.alleles`."""
        layout, reader = self.layout, self.source.reader
        calls = self.source.layout.allele_bytes if reader is None else reader.nbytes(layout.people)
        return calls + 8 * layout.people * (1 + len(layout.covariates))

    def draw(self, key: int, first: int, count: int) -> Batch:
        """Replicates `first` to `first + count`. Each depends on the stream key and its own number alone."""
        return self.as_people(key, first, self.draw_units(key, first, count))

    def as_people(self, key: int, first: int, batch: Batch) -> Batch:
        """What `draw_units` gave for this key and these replicates, without counts."""
        return batch if self.counter is None else self.counter.as_people(key, first, batch)

    def draw_units(self, key: int, first: int, count: int) -> Batch:
        """As `draw`, but with counts if it has a counter."""
        if self.counter is not None:
            return self.counter.draw(key, first, count)
        if self.given_status is not None:
            batch = self.given_status.draw(key, first, self.sample.affected(stage(key, "errors"), first, count))
            batch.trait[:] = self.sample.labels
        else:
            batch = (self.own_way or self.source).at_random(key, first, count)
            if self.effect.add_values is not None:
                self.effect.add_values(key, first, batch)
            self.outcome.draw(stage(key, "outcome"), first, batch)
            self.sample.misclassify(stage(key, "errors"), first, batch.trait)
        return self.genotyping.observed(stage(key, "genotyping"), first, batch, self.layout)

    def ancestries(self, key: int, first: int, count: int) -> Ints:
        """[data set, person]: those of the people that `draw` gives, without a genetic effect or a counter."""
        cells = self.source.predictor.cells
        if isinstance(self.given_status, FromCells):
            affected = self.sample.affected(stage(key, "errors"), first, count)
            drawn = self.given_status.picker.cells(key, first, affected)
        else:
            drawn = self.source.cells_at_random(key, first, count)
        return cells.kinds.ancestry[cells.kind][drawn]

    def null_twin(self) -> "Simulator":
        """The same with no genetic effect on the trait; itself if it has none."""
        if not self.effect.has_effect:
            return self
        outcome = self.outcome if self.effect.selects else self.outcome.in_twin(self.effect.whole)
        return Simulator(self.effect.null(replace(self.effect.setting, outcome=outcome)), self.genotyping)

    def implications(self) -> dict[str, Any]:
        """What the keys imply, for `check` and the report: text, numbers, or tables of them."""
        facts = self.population.haplotype_implications() if self.effect.spells_haplotypes else {}
        facts |= self.population.implications() | self.genotyping.implications() | self.effect.implications()
        if self.effect.selects:
            return facts
        facts |= self.outcome.implications(self.effect.whole, self.effect.predictor.cells)
        facts |= self.outcome.in_sample(self.effect.whole, self.sample)
        if isinstance(self.given_status, ByRejection):
            facts["people_proposed_per_data_set"] = self.given_status.proposed
        return facts

    def cautions(self) -> list[str]:
        return [*self.population.cautions(self.sample.people), *self.effect.cautions()]

    def causes(self) -> Causes:
        causes = self.genotyping.causes(self.effect.causes(), self.source.layout, self.population)
        covariates = self.effect.setting.covariates
        acting = (name for name, effect in covariates.effects.items() if effect and name in covariates.follow_genotype)
        causes = replace(causes, confounders=tuple(acting))
        if not isinstance(self.outcome, Status):
            return causes
        return replace(causes, case_share=self.sample.case_share(self.outcome.prevalence(self.effect.whole)))

    def require_haplotype(self, name: str) -> None:
        """Raise InputError if no data set can show it."""
        if not (self.genotyping.untyped or self.genotyping.keys.genotyping_error):
            self.population.require_haplotype(name)

    def score(self, fits: Fits, key: int, first: int) -> Scores:
        """Hold a method's picks on the replicates from `first` against the truth."""
        if self.genotyping.untyped:  # a rule over the typed SNPs is not the true one
            fits = replace(
                fits, targets={name: own for name, own in fits.targets.items() if name in self.truth.choices}
            )
        return self.effect.score(fits, key, first, self.truth.choices)
