"""A method for one region, made to search several."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from haplopower.errors import InputError, listing, located
from haplopower.genetics.allele_names import split_region
from haplopower.genetics.data import Batch, Layout
from haplopower.genetics.outcomes import ALONE, Causes, Fits
from haplopower.methods.base import Draw, Method, Outputs, Test
from haplopower.methods.selection import LEAD, leads
from haplopower.settings import shown


def over_regions(method: Method, layout: Layout) -> Method:
    """`method` as it can take these data. An option such as "g2:AC" keeps it to that region."""
    method = method.for_layout(layout)
    if method.takes_all_regions or len(layout.regions) == 1:
        return method
    names = [region.name for region in layout.regions]
    if named := method.named_haplotypes():
        option, value, usual = named[0]
        with located(f"{option} = {shown(value)}"):
            region, _ = split_region(value, names)
        return EachRegion(method=method, regions=(usual if region is None else region,))
    return EachRegion(method=method, regions=tuple(range(len(names))))


def _draw_region(draw: Draw, region: int, first: int, count: int) -> Batch:
    return draw(first, count).of_region(region)


class EachRegion(Method):
    """Fits each region, and reports the one with the smallest overall p-value.

    Its declared tests are multiplied by the number of regions (Bonferroni). Each region's own overall test stands under
    the region's name, and a haplotype is named with its region, as in "g2:AC".
    """

    method: Method
    regions: tuple[int, ...]

    @property
    def full_revision(self) -> str:
        return f"{self.method.full_revision}.{self.revision}"

    def takes_counts(self, layout: Layout) -> bool:
        return all(self.method.takes_counts(replace(layout, regions=(layout.regions[k],))) for k in self.regions)

    def outputs(self, layout: Layout) -> Outputs:
        for number in self.regions:
            with located(f"region {layout.regions[number].name}"):
                outputs = self.method.outputs(replace(layout, regions=(layout.regions[number],)))
        if "association" not in outputs.tests:
            raise InputError(f"it analyses one region at a time, and these data have {len(layout.regions)}.")
        own = {layout.regions[number].name: Test(plotted=False, scale=ALONE) for number in self.regions}
        return replace(outputs, tests=outputs.tests | own)

    def blind_spots(self, layout: Layout, causes: Causes) -> list[str]:
        if causes.haplotypes and not any(haplotype.region in self.regions for haplotype in causes.haplotypes):
            analysed = listing(layout.regions[number].name for number in self.regions)
            causal = listing((haplotype.name for haplotype in causes.haplotypes), 3)
            return [f"analyses only {analysed}, and the effect is that of {causal}."]
        sentences = []
        for number in self.regions:
            own = tuple(replace(haplotype, region=0) for haplotype in causes.haplotypes if haplotype.region == number)
            alone = replace(layout, regions=(layout.regions[number],))
            sentences += self.method.blind_spots(alone, replace(causes, haplotypes=own))
        return list(dict.fromkeys(sentences))

    def shared_parts(self, layout: Layout, draw: Draw, key: int) -> list[Callable[[], Any]]:
        """Those of a method that is kept to one region. Several regions have one method, which can share nothing."""
        if len(self.regions) > 1:
            return []
        alone = replace(layout, regions=(layout.regions[self.regions[0]],))
        return self.method.shared_parts(alone, partial(_draw_region, draw, self.regions[0]), key)

    def with_shared(self, parts: list[Any]) -> Self:
        return self.model_copy(update={"method": self.method.with_shared(parts)})

    def fit(self, batch: Batch, key: int, first: int) -> Fits:
        regions = [batch.layout.regions[number] for number in self.regions]
        parts = [self.method.fit(batch.of_region(number), key, first) for number in self.regions]
        outputs = self.method.outputs(replace(batch.layout, regions=(regions[0],)))
        p = np.array([part.targets["association"]["p"] for part in parts])
        best = np.nan_to_num(p, nan=np.inf).argmin(axis=0), np.arange(len(batch))

        targets: dict[str, dict[str, Any]] = {}
        for target, fields in parts[0].targets.items():
            if "choice" in fields:
                picks = [
                    (region.name, part.targets[target]["choice"]) for region, part in zip(regions, parts, strict=True)
                ]
                named = [np.where(pick == "", "", np.char.add(f"{name}:", pick)) for name, pick in picks]
                targets[target] = {"choice": np.array(named)[best]}
            elif target in outputs.tests or target in outputs.parameters:
                targets[target] = {f: np.array([part.targets[target][f] for part in parts])[best] for f in fields}
                if "p" in fields and target not in batch.layout.covariates:
                    targets[target]["p"] = np.minimum(1.0, len(parts) * targets[target]["p"])
        for name, parameter in outputs.parameters.items():
            if parameter.selected_by and len(parts) > 1:
                own = targets[name].get(LEAD, np.inf)
                targets[name][LEAD] = np.minimum(own, leads(p, parameter.df)[best])
        declared = set(targets)
        for region, part in zip(regions, parts, strict=True):
            targets[region.name] = part.targets["association"]
            targets |= {f"{region.name}:{name}": own for name, own in part.targets.items() if name not in declared}
        return Fits(np.array([part.status for part in parts])[best], targets)
