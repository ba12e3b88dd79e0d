"""The score tests of one data set."""

import math

from haplopower.genetics.data import Batch
from haplopower.methods.haplotype_score.method import HaplotypeScore
from haplopower.methods.results import Fit, HaplotypeDetails, fit_of
from haplopower.methods.shared.phases import haplotype_frequencies


class ScoreDetails(HaplotypeDetails):
    df: int | float | None  # whole for the classical test


def examine(method: HaplotypeScore, batch: Batch, key: int) -> Fit[ScoreDetails]:
    _, (_, (df,), _), _ = method.results(batch)
    details = ScoreDetails(haplotypes=haplotype_frequencies(batch), df=None)
    if not math.isnan(df):
        details.df = int(df) if method.is_classical else float(df)
    return fit_of(method, batch, method.fit(batch, key, 0), details)
