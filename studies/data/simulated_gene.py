"""Writes simulated_gene.vcf.gz and simulated_gene_samples.tsv beside itself. No real person is in them.

It needs msprime (1.4.4 made these files), which haplopower does not depend on.
"""

import gzip
from pathlib import Path

import msprime

PEOPLE = {"A": 600, "B": 400}
LENGTH, RECOMBINATION, MUTATION = 40_000, 1.5e-8, 1.3e-8  # base pairs, and rates for each in a generation
SEED = 17


def demography() -> msprime.Demography:
    """Two populations that parted 2,500 generations ago. A then had a bottleneck; both have grown lately."""
    model = msprime.Demography()
    model.add_population(name="A", initial_size=500_000, growth_rate=0.02)
    model.add_population(name="B", initial_size=400_000, growth_rate=0.015)
    model.add_population(name="ancestors", initial_size=12_000)
    model.add_population_parameters_change(220, population="A", initial_size=6000, growth_rate=0)
    model.add_population_parameters_change(220, population="B", initial_size=15_000, growth_rate=0)
    model.add_population_parameters_change(1500, population="A", initial_size=2000)
    model.add_population_split(2500, derived=["A", "B"], ancestral="ancestors")
    return model


def write(folder: Path) -> None:
    trees = msprime.sim_ancestry(
        PEOPLE, demography=demography(), sequence_length=LENGTH, recombination_rate=RECOMBINATION, random_seed=SEED
    )
    trees = msprime.sim_mutations(trees, rate=MUTATION, random_seed=SEED)
    labels = [label for label, count in PEOPLE.items() for _ in range(count)]
    ids = [f"sim{number:04}" for number in range(1, len(labels) + 1)]
    lines = [
        "##fileformat=VCFv4.2",
        "##source=Simulated with msprime by simulated_gene.py. These are not real people.",
        f"##contig=<ID=1,length={LENGTH}>",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *ids]),
    ]
    biallelic = (site for site in trees.variants() if len(site.alleles) == 2)
    for number, site in enumerate(biallelic, 1):
        calls = [f"{one}|{other}" for one, other in site.genotypes.reshape(-1, 2)]
        fixed = ["1", str(int(site.position) + 1), f"v{number}", *site.alleles, ".", ".", ".", "GT"]
        lines.append("\t".join([*fixed, *calls]))
    (folder / "simulated_gene.vcf.gz").write_bytes(gzip.compress("".join(f"{x}\n" for x in lines).encode(), mtime=0))
    rows = [("sample", "ancestry"), *zip(ids, labels, strict=True)]
    (folder / "simulated_gene_samples.tsv").write_text("".join(f"{person}\t{label}\n" for person, label in rows))


if __name__ == "__main__":
    write(Path(__file__).parent)
