"""The base of the methods that test a region's haplotypes, and so can slide a window over it."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from haplopower.errors import InputError
from haplopower.genetics.data import Batch, Layout, TraitType
from haplopower.genetics.outcomes import Causes, Fits
from haplopower.genetics.pairs import MOST_BITS
from haplopower.genetics.scope import Scope
from haplopower.methods.base import Outputs, TestingMethod, require_one_region
from haplopower.methods.selection import LEAD
from haplopower.methods.windows.cutting import first_window, windows_of
from haplopower.methods.windows.search import Search, search
from haplopower.methods.windows.survey import NO_PARTNER, Tested
from haplopower.settings import Whole, shown

BEST_WINDOW = "best_window"  # a choice
_REVISION = 1  # of the search
_SCALE = "in a window"  # no scenario has a true effect of a haplotype that is cut short


class HaplotypeMethod(TestingMethod):
    """A subclass says what it does with a whole region. With a `window`, each window is given to it as one."""

    infers_haplotypes: ClassVar = True
    whole_region_options: ClassVar[tuple[str, ...]] = ()  # those that make no sense with a window

    window: Whole | None = Field(None, ge=1, description="slide over this many SNPs, within each region")

    @abstractmethod
    def region_outputs(self, layout: Layout) -> Outputs: ...

    @abstractmethod
    def region_blind_spots(self, layout: Layout, causes: Causes) -> list[str]: ...

    @abstractmethod
    def fit_region(self, batch: Batch, key: int, first: int) -> Fits: ...

    @abstractmethod
    def tested(self, batch: Batch) -> Tested:
        """What its overall test is of, from which the overlap of the windows' tests follows."""

    @property
    def full_revision(self) -> str:
        return super().full_revision if self.window is None else f"{super().full_revision}w{_REVISION}"

    def scope(self, layout: Layout) -> Scope:
        return Scope(haplotypes=True, all_haplotypes=True, window=self.window)

    def without_window(self) -> Self:
        return self.model_copy(update={"window": None})

    def slides(self, layout: Layout) -> bool:
        return self.window is not None and any(len(region.loci) > self.window for region in layout.regions)

    def for_layout(self, layout: Layout) -> Self:
        self._check_options()
        return self if self.slides(layout) else self.without_window()

    def _check_options(self) -> None:
        if self.window is None:
            return
        if self.takes_all_regions:
            raise InputError("window slides within one region, so it does not go with a fit of several; remove one.")
        for option in self.whole_region_options:
            if (value := getattr(self, option)) != type(self).model_fields[option].default:
                raise InputError(
                    f"{option} = {shown(value)} does not go with window, which picks SNPs and their haplotypes from "
                    "the data, and allows for that. Remove one. To fix the SNPs in advance, make them the region."
                )

    def outputs(self, layout: Layout) -> Outputs:
        if self.window is None:
            if not self.takes_all_regions and len(layout.regions) == 1 and len(layout.loci) > MOST_BITS:
                raise InputError(
                    f"region {layout.regions[0].name} has {len(layout.loci):,} loci, too many to phase. The limit is "
                    f"{MOST_BITS} SNPs. Use fewer, or set window to slide over a few at a time."
                )
            return self.region_outputs(layout)
        self._check_options()
        require_one_region(layout)
        outputs = self.region_outputs(first_window(layout, self.window))
        parameters = {
            name: own if name in layout.covariates else replace(own, scale=_SCALE)
            for name, own in outputs.parameters.items()
        }
        return replace(outputs, parameters=parameters)

    def blind_spots(self, layout: Layout, causes: Causes) -> list[str]:
        if self.window is None or not self.slides(layout):
            return self.region_blind_spots(layout, causes)
        # A window has only a part of a causal haplotype, which is commoner than the whole.
        return self.region_blind_spots(first_window(layout, self.window), replace(causes, haplotypes=()))

    def search(self, batch: Batch, width: int, key: int, first: int) -> Search:
        windows, tested = windows_of(batch.layout.regions[0], width), self.tested(batch)
        results = len(self.region_outputs(first_window(batch.layout, width)).statuses)
        screens = (
            not self.is_classical and tested.partner == NO_PARTNER and batch.layout.outcome is not TraitType.SURVIVAL
        )
        return search(batch, windows, tested, partial(self.fit_region, key=key, first=first), results, screens)

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        if self.window is None:
            return self.fit_region(batch, key, first)
        layout, outputs = batch.layout, self.outputs(batch.layout)
        found = self.search(batch, self.window, key, first)

        def is_kept(name: str, fields: dict[str, Any]) -> bool:
            """A haplotype's own test is not, since its name means something else in each window."""
            return name in outputs.tests or name in outputs.parameters or "choice" in fields

        fits = found.best_fits(is_kept)
        names = np.array([window.name for window in windows_of(layout.regions[0], self.window)])
        targets = {BEST_WINDOW: {"choice": np.where(fits.status < len(outputs.statuses), names[found.best], "")}}
        for name, fields in fits.targets.items():
            # A choice gets another name, lest it be held against the whole region's true haplotype.
            targets[f"{name}_in_window" if "choice" in fields else name] = fields
            if "p" in fields and name not in layout.covariates:
                fields["p"] = found.adjusted(fields["p"])
            if LEAD in fields:
                fields[LEAD] = np.minimum(fields[LEAD], found.lead(outputs.parameters[name].df))
        return Fits(fits.status, targets)
