"""Opening what an analysis reads."""

from dataclasses import replace
from pathlib import Path

from haplopower.analysis.people import People, gather_people
from haplopower.analysis.request import Request, as_codes, as_names, as_snps
from haplopower.files.genotypes import open_genotypes, with_map
from haplopower.files.markers import Genotypes, merged
from haplopower.files.ranges import stretch_of


def open_inputs(request: Request, needs_trait: bool) -> tuple[Genotypes, People]:
    wanted = None if request.blocks else [snp for snps in request.regions.values() for snp in as_snps(snps)]
    others = [name for name in (request.trait, request.id, *as_names(request.covariates)) if name]
    missing = as_codes(request.missing_calls)
    genotypes = open_genotypes(
        request.path, wanted, others=others, missing=missing, counts=request.counts, sheet=request.sheet
    )
    beside, needs_places = request.path.with_suffix(".map"), wanted is None or any(map(stretch_of, wanted))
    if request.map is not None or (needs_places and not genotypes.places and beside.is_file()):
        genotypes = with_map(genotypes, Path(request.map or beside))
    people = gather_people(genotypes.people, request, needs_trait)
    if people.repeats:
        read = genotypes.read
        genotypes = replace(genotypes, read=lambda number: merged(read(number), people.repeats))
    return genotypes, people
