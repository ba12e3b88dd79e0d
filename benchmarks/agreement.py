"""Whether a peer's answers are ours, with classical p-values, on the same data sets."""

import json
import math
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

import haplopower
from common import Study, run
from designs import with_method
from peer_programs import Answers


def _stored(study: Study, count: int) -> list[Answers]:
    """What a run stores for its first replicates, as target.field."""
    answers: list[Answers] = [{} for _ in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        run(study, folder, count)
        for row in pq.read_table(Path(folder, "replicates")).to_pylist():
            fields = (field for field in ("statistic", "p", "estimate", "se") if row[field] is not None)
            answers[row["replicate"]] |= {f"{row['target']}.{field}": row[field] for field in fields}
    return answers


def _analysed(study: Study, count: int) -> list[Answers]:
    """A network's score and haplotype frequencies, which a run does not store."""
    answers, method, options = [], study["method"][0]["name"], {"p_value": "classical"}
    with tempfile.TemporaryDirectory() as folder:
        for replicate in range(count):
            file = Path(folder, f"{replicate}.csv")
            snps = [name for name in haplopower.simulate(study, 0, replicate, file).column_names if "snp" in name]
            results = haplopower.analyze(file, method, "y", regions={"g1": snps}, options=options)
            (fit,) = json.loads(results.schema.metadata[b"fits"])
            frequencies = {f"{name}.frequency": value for name, value in fit.get("haplotypes", {}).items()}
            answers.append(frequencies or {"score": fit["score"]})
    return answers


@dataclass(frozen=True)
class Check:
    """A difference is relative where the peer's value is beyond ±1."""

    what: str
    method: str  # ours that fits the peer's model
    tolerance: float
    ours: Callable[[Study, int], list[Answers]] = _stored
    options: tuple[tuple[str, float], ...] = ()  # that give it the peer's defaults

    def gaps(self, study: Study, theirs: list[Answers]) -> list[tuple[float, str]]:
        """Each data set's largest difference, and where it is. An answer that either side lacks is infinitely far."""

        def gap(replicate: int, name: str, own: float, other: float) -> tuple[float, str]:
            size = abs(own - other) / max(1.0, abs(other))
            place = f"{name} of replicate {replicate} is {own:.8g} here and {other:.8g} there"
            return math.inf if math.isnan(size) else size, place

        ours = self.ours(with_method(study, self.method, p_value="classical", **dict(self.options)), len(theirs))
        return [
            max(gap(r, name, own.get(name, math.nan), value) for name, value in (other or {"all": math.nan}).items())
            for r, (own, other) in enumerate(zip(ours, theirs, strict=True))
        ]


REGRESSION = Check(
    "`haplotype_glm`: likelihood ratio, a covariate's effect", "haplotype_glm", 1e-3, options=(("min_frequency", 0.01),)
)
FREQUENCIES = Check("haplotype frequencies", "haplotype_em", 2e-3, _analysed)  # PLINK prints three digits
SCORE_TEST = Check("global score statistic", "haplotype_score", 1e-2)
EACH_SNP = Check("each SNP's likelihood ratio and standard error", "single_snp", 1e-3)
COX = Check("the SNP's likelihood ratio, estimate and standard error", "single_snp", 1e-5)
GENE_EFFECT = Check("the gene's effect and its standard error", "sem", 1e-3)
VARIANCE_TEST = Check("each gene's likelihood ratio", "mem", 1e-4)
SKAT, BURDEN, SKAT_O = Check("p", "skat", 1e-4), Check("p", "burden", 1e-4), Check("p", "skat_o", 5e-3)
NETWORK = Check("the best network's score", "cart_bn", 1e-8, _analysed)
