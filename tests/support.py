"""Helpers that several test files share."""

import csv
import gzip
import json
from functools import partial
from pathlib import Path

import numpy as np

import haplopower
from haplopower.analysis.fitting import fit_data_set
from haplopower.genetics.data import Batch, Layout, Locus, Region
from haplopower.methods.plugin import load_plugins
from haplopower.methods.results import as_json
from haplopower.methods.view import view_of
from haplopower.study.file import BUNDLED, read_study
from haplopower.study.plan import plan_study

REFERENCE = Path(__file__).parent / "reference"
PANEL = BUNDLED / "data" / "1000g_chr20_200snps.vcf.gz"
GENE = {"panel": str(BUNDLED / "data" / "simulated_gene.vcf.gz"), "snps": "1:1-4000"}
ANCESTRIES = {"ancestry_file": str(BUNDLED / "data" / "simulated_gene_samples.tsv")}
RARE = GENE | {"max_allele_frequency": 0.03}
TWO_SNPS = {"allele_frequencies": [0.7, 0.7], "ld": {"D12": 0.02}}
THREE_SNPS = {"allele_frequencies": [0.7] * 3, "ld": {"D12": 0.04, "D13": 0.025, "D23": 0.025, "D123": 0.02}}
# A covariate that follows the risk haplotype rules out importance sampling.
NOT_TILTED = {"covariate": [{"name": "tied", "per_copy": 0.01}]}
FIVE_SNPS = {"panel": str(PANEL), "snps": ["rs6118654", "rs879012", "rs13041030", "rs35894546", "rs35322361"]}


def details_of(method, batch, key):
    """The fit of a batch of one, as JSON."""
    return as_json(view_of(method).examine(method, batch, key))


def examined(method, batch, key):
    return method.fit(batch, key, 0), details_of(method, batch, key)


def fit_as_json(name, method, batch):
    """With the warnings that any method gets."""
    return as_json(fit_data_set(name, method, batch))


def reference_cases(folder):
    return sorted(f"{folder}/{path.stem}" for path in (REFERENCE / folder).glob("*.json"))


def read_reference(case):
    """A case's columns, as text, and its expected values."""
    with (REFERENCE / f"{case}.csv").open() as file:
        header, *rows = csv.reader(file)
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    return columns, json.loads((REFERENCE / f"{case}.json").read_text())


def batch_of(columns):
    """One data set from the columns y, z1... and snp1..., with genotypes as two letters or empty."""
    loci, calls = [], []
    for name, column in columns.items():
        if name.startswith("snp"):
            alleles = tuple(sorted(set("".join(column))))
            loci.append(Locus(name, alleles))
            calls.append([sorted(map(alleles.index, call)) or [-1, -1] for call in column])
    covariates = tuple(name for name in columns if name.startswith("z"))
    n = len(calls[0])
    return Batch(
        Layout(n, (Region("g1", tuple(loci)),), covariates),
        np.ascontiguousarray(np.array([calls], np.int8).transpose(0, 1, 3, 2)),
        np.array([columns.get("y", [0] * n)], float),
        np.array([columns[name] for name in covariates], float).reshape(1, len(covariates), n),
    )


def btn_study(population=TWO_SNPS, n=200, methods=({"name": "btn"},), **trait):
    """The BTN paper's design as a dict; a key set to None is left out. `n` may be a whole [sample]."""
    paper = {"model": "btn", "risk_haplotype": "11", "intercept": 0.5, "additive": 1.0, "covariate_effects": [1.5]}
    sample = n if isinstance(n, dict) else {"n": n}
    return {"population": population, "trait": paper | trait, "sample": sample, "method": list(methods)}


def variants_study(population=RARE, n=200, methods=({"name": "single_snp"},), **trait):
    """As `btn_study`, with a fifth of the variants causal."""
    usual = {"model": "variants", "causal_share": 0.2, "odds_ratio": 2.0, "prevalence": 0.1}
    return btn_study(population, n, methods) | {"trait": usual | trait}


def simulator_of(study, plugins=()):
    if isinstance(plugins, dict):  # of these, only the model
        plugins = [function for name, function in plugins.items() if name == study["trait"]["model"]]
    plan = plan_study(read_study(study), load_plugins(plugins))
    return plan.designs[plan.record.scenarios[0].key].simulator


def rows_of(summary, **values):
    return [row for row in summary.to_pylist() if all(row[key] == value for key, value in values.items())]


def row_of(summary, **values):
    (row,) = rows_of(summary, **values)
    return row


def by_alleles(frequencies, region):
    return {region.haplotype_alleles(name): frequency for name, frequency in frequencies.items()}


def first_of(fits):
    """The targets of a batch's first data set."""
    return {target: {name: values[0] for name, values in fields.items()} for target, fields in fits.targets.items()}


def close_to_rate(events, rate, errors=4):
    """Whether the share of `events` is within this many Monte Carlo errors of `rate`."""
    return abs(np.mean(events) - rate) <= errors * np.sqrt(rate * (1 - rate) / np.size(events))


def run(study, folder, replicates=200, **options):
    return haplopower.run(study, folder, replicates=replicates, **{"jobs": 1, "report": False} | options)


def with_shared(method, simulator, stream, key):
    """The method with the null distribution that a scenario's replicates share."""
    parts = method.shared_parts(simulator.layout, partial(simulator.draw, stream), key)
    return method.with_shared([part() for part in parts])


def panel_ids():
    with gzip.open(PANEL, "rt") as file:
        return next(line for line in file if line.startswith("#CHROM")).split()[9:]


def write_ancestries(path, **columns):
    """Made-up labels for the panel's people: each column's letters, in turn."""
    rows = ([person, *(own[k % len(own)] for own in columns.values())] for k, person in enumerate(panel_ids()))
    path.write_text("".join("\t".join(row) + "\n" for row in [["sample", *columns], *rows]))
    return str(path)
