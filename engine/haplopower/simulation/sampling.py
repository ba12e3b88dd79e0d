"""Drawing people from cells: at random, or as fixed numbers of cases and controls."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.genetics.data import Batch, Layout
from haplopower.numerics import random
from haplopower.numerics.arrays import Bytes, Flags, Floats, Ints, Words
from haplopower.numerics.jit import inline, kernel, leaf
from haplopower.numerics.special import exp
from haplopower.settings import Settings, Whole
from haplopower.simulation.cells import Cells, Members
from haplopower.simulation.risk import expit, penetrances

MOST_PEOPLE = 10_000_000
_Count = Annotated[Whole, Field(ge=1, le=MOST_PEOPLE)]


class RandomSampleKeys(Settings):
    n: Whole = Field(ge=2, le=MOST_PEOPLE, description="the number of people")


class SampleKeys(Settings):
    n: Whole | None = Field(None, ge=2, le=MOST_PEOPLE, description="the number of people, drawn at random")
    cases: _Count | None = Field(None, description="a fixed number of cases")
    controls: _Count | None = Field(None, description="a fixed number of controls")
    controls_per_case: float | None = Field(None, gt=0, le=1000, description="in place of controls")
    misclassification_rate: float = Field(0.0, ge=0, le=0.5, description="the chance that a person's status is wrong")
    affected_controls: float | None = Field(
        None, ge=0, le=1, description="the share of controls who are affected, in place of misclassification_rate"
    )
    phased: bool = Field(False, description="whether the methods are given each person's two haplotypes")

    def resolved(self) -> "SampleKeys":
        """Checked, and with the number of controls in place of a ratio."""
        self.exactly_one("n", "cases")
        if self.cases is None:
            for key in ("controls", "controls_per_case", "affected_controls"):
                self.at_most_one("n", key)
            return self
        self.exactly_one("controls", "controls_per_case")
        controls = self.controls or max(1, round(self.cases * (self.controls_per_case or 1)))
        if self.cases + controls > MOST_PEOPLE:
            raise InputError(f"the sample has {self.cases + controls:,} people, and the limit is {MOST_PEOPLE:,}.")
        affected = None if self.affected_controls == self.misclassification_rate else self.affected_controls
        return self.model_copy(update={"controls": controls, "controls_per_case": None, "affected_controls": affected})

    @property
    def people(self) -> int:
        return self.n or (self.cases or 0) + (self.controls or 0)

    def implications(self, prevalence: float) -> dict[str, float]:
        if self.cases:
            return {"prevalence": prevalence, "case_proportion": self.cases / self.people}
        return {"case_proportion": self.misclassification_rate + (1 - 2 * self.misclassification_rate) * prevalence}


class Predictor(NamedTuple):
    """A person's log odds, or mean: the cell's offset, plus effects × normal covariates, plus tilt × one of them."""

    offsets: Floats
    effects: Floats
    tilts: Floats
    tilted: int  # which covariate; -1 for none

    def spreads(self) -> Floats:
        """In each cell, the standard deviation of what the normal covariates add."""
        own = self.effects[self.tilted] if self.tilted >= 0 else 0.0
        return np.sqrt(np.maximum(0.0, self.effects @ self.effects - own**2) + (own + self.tilts) ** 2)


class _Design(NamedTuple):
    cases: int  # -1 for a random sample
    deviation: float  # of a continuous trait's residual; 0 for a binary one
    wrong: Floats  # the chance that the status is wrong: of a control, of a case
    keep: Floats  # [true status, cell]: alias tables; one row for a random sample
    alias: Ints
    spreads: Floats
    slopes: Floats  # [true status, cell], for `_shift_covariates`


def _envelope_slopes(offsets: Floats, spreads: Floats) -> Floats:
    """The λ with λ = expit(-offset - λ spread²), which centres the proposal on the mode."""
    low, width = np.zeros(len(offsets)), 1.0
    for _ in range(40):
        width /= 2
        low += width * (expit(-offsets - (low + width) * spreads**2) > low + width)
    return low + width / 2


class Sampler:
    def __init__(
        self, layout: Layout, haplotypes: Bytes, cells: Cells, predictor: Predictor, keys: SampleKeys, deviation: float
    ) -> None:
        """`deviation` is that of a continuous trait's residual, and 0 for a binary trait."""
        self.layout, self.predictor, self.exposures, self.members = layout, predictor, cells.exposures, cells.members
        self.alleles = np.ascontiguousarray(haplotypes.T)
        spreads, weights, slopes = predictor.spreads(), [cells.share], np.zeros((2, 0))
        if keys.cases is not None:
            weights = [cells.share * penetrances(sign * predictor.offsets, spreads) for sign in (-1, 1)]
            slopes = np.array([_envelope_slopes(sign * predictor.offsets, spreads) for sign in (-1, 1)])
        keep, alias = (np.array(rows) for rows in zip(*map(random.alias_table, weights), strict=True))
        rate = keys.misclassification_rate
        wrong = np.array([rate if keys.affected_controls is None else keys.affected_controls, rate])
        self.design = _Design(keys.cases or -1, deviation, wrong, keep, alias, spreads, slopes)

    def draw(self, key: int, first: int, count: int) -> Batch:
        batch = Batch.empty(self.layout, count)
        model = (self.design, self.predictor, self.members, self.exposures, self.alleles)
        _draw(key, first, *model, self.layout.phased, batch.alleles, batch.trait, batch.covariates)
        return batch


@leaf
def _shift_covariates(state: Words, design: _Design, predictor: Predictor, cell: int, status: int, z: Floats) -> None:
    """Turn standard normals `z` into a draw given the cell and the status.

    Only their component u along the effects changes; its density is φ(u) expit(t), with t linear in u. As
    expit(t) ≤ λ^λ (1 - λ)^(1 - λ) exp(λ t), a shifted normal is an envelope, and a tight one at any prevalence.
    """
    spread, slope, sign = design.spreads[cell], design.slopes[status, cell], 2.0 * status - 1.0
    bound = slope * math.log(slope) + (1.0 - slope) * math.log1p(-slope)
    while True:
        u = slope * spread + random.normal(state)
        t = sign * predictor.offsets[cell] + spread * u
        if random.uniform(state) * (exp(bound + slope * t) + exp(bound + (slope - 1.0) * t)) < 1.0:
            break
    along = 0.0
    for j in range(len(z)):
        along += z[j] * (predictor.effects[j] + predictor.tilts[cell] * (j == predictor.tilted)) / spread
    for j in range(len(z)):
        z[j] += (sign * u - along) * (predictor.effects[j] + predictor.tilts[cell] * (j == predictor.tilted)) / spread


@inline
def _pick(unit: float, keep: Floats, alias: Ints, begin: int, size: int) -> int:
    """From the alias table that starts at `begin`. LLVM turns any comparison here into a branch, and a coin toss."""
    scaled = unit * size
    slot = int(scaled)
    place = np.uint64(begin + slot)
    kept = int(np.floor(0.5 * (scaled - np.floor(scaled) - keep[place])))  # -1, which is all ones, or 0
    return alias[place] + ((slot - alias[place]) & kept)


@leaf
def _draw_cells(state: Words, design: _Design, status: Flags, cells: Ints, u: Floats) -> None:
    random.fill_uniform(state, u)
    for i in range(len(u)):
        row = np.uint64(status[i])
        cells[i] = _pick(u[i], design.keep[row], design.alias[row], 0, design.keep.shape[1])


@leaf
def _draw_chromosomes(state: Words, members: Members, cells: Ints, chromosomes: Ints, u: Floats, picks: Words) -> None:
    """Only a group of several takes a random number. Those are listed first, since a branch would be a coin toss."""
    starts, one = members.starts, np.uint64(1)
    for side in range(2):
        own, needed = chromosomes[side], np.uint64(0)
        for i in range(len(cells)):
            group = members.groups[np.uint64(cells[i]), side]
            if group < 0:
                own[i] = chromosomes[0, i]
                continue
            begin = starts[np.uint64(group)]
            own[i], picks[needed] = members.chromosomes[np.uint64(begin)], i
            needed += np.uint64(starts[np.uint64(group) + one] - begin > 1)
        random.fill_uniform(state, u[:needed])
        for k in range(needed):
            group = np.uint64(members.groups[np.uint64(cells[picks[k]]), side])
            slot = _pick(u[k], members.keep, members.alias, starts[group], starts[group + one] - starts[group])
            own[picks[k]] = members.chromosomes[np.uint64(starts[group] + slot)]


@leaf
def _add_trait(
    state: Words, design: _Design, predictor: Predictor, cells: Ints, z: Floats, y: Floats, u: Floats
) -> None:
    """For a random sample. `u` is scratch."""
    for i in range(len(y)):
        y[i] = predictor.offsets[np.uint64(cells[i])]
    for j in range(len(predictor.effects)):
        effect, values = predictor.effects[j], z[j]
        for i in range(len(y)):
            y[i] += effect * values[i]
    for i in range(len(y) if predictor.tilted >= 0 else 0):
        y[i] += predictor.tilts[cells[i]] * z[predictor.tilted, i]
    if design.deviation:
        random.fill_normal(state, u)
        for i in range(len(y)):
            y[i] += design.deviation * u[i]
    else:
        random.fill_uniform(state, u)
        wrong = design.wrong[1]
        for i in range(len(y)):
            y[i] = u[i] < wrong + (1.0 - 2.0 * wrong) / (1.0 + exp(-y[i]))


@kernel
def _draw(
    key: int,
    first: int,
    design: _Design,
    predictor: Predictor,
    members: Members,
    exposures: Floats,
    by_locus: Bytes,
    phased: bool,
    alleles: Bytes,
    trait: Floats,
    covariates: Floats,
) -> None:
    n, normals = trait.shape[1], len(predictor.effects)
    state, u, chromosomes = np.empty(4, np.uint64), np.empty(n), np.empty((2, n), np.int64)
    cells, picks, status = np.empty(n, np.int64), np.empty(n, np.uint64), np.zeros(n, np.bool_)
    for r in range(len(trait)):
        random.seed(state, key, first + r)
        z, y = covariates[r], trait[r]
        if design.cases >= 0:
            random.fill_uniform(state, u)
            for i in range(n):
                y[i] = case = i < design.cases
                status[i] = case != (u[i] < (design.wrong[1] if case else design.wrong[0]))
        _draw_cells(state, design, status, cells, u)
        _draw_chromosomes(state, members, cells, chromosomes, u, picks)
        for locus in range(len(by_locus)):
            known, low, high = by_locus[locus], alleles[r, locus, 0], alleles[r, locus, 1]
            for i in range(n):
                a, b = known[np.uint64(chromosomes[0, i])], known[np.uint64(chromosomes[1, i])]
                low[i], high[i] = (a, b) if phased else (min(a, b), max(a, b))
        for j in range(normals):
            random.fill_normal(state, z[j])
        for j in range(exposures.shape[1]):
            for i in range(n):
                z[normals + j, i] = exposures[cells[i], j]
        if design.cases < 0:
            _add_trait(state, design, predictor, cells, z, y, u)
        for i in range(n if design.cases >= 0 and normals else 0):
            if design.spreads[cells[i]] > 0.0:
                _shift_covariates(state, design, predictor, cells[i], 1 * status[i], z[:normals, i])
