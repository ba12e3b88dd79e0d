"""`make levels PARTS=tails`: importance sampling beside brute force, where the classical test is inflated."""

import math
import tempfile
from concurrent.futures import Executor
from functools import partial

import numpy as np

import designs
from common import Study, Table, run
from haplopower.study.file import read_study
from haplopower.study.plan import plan_study

ALPHAS = (1e-4, 1e-5)
_TILTED, _IN_A_TASK, _PEOPLE_AT_ONCE = 20_000, 100_000, 2_000_000
_MOST_APART = 3.5  # standard errors; by chance, one table in 200 has such a row


def _with_both(study: Study, *names: str) -> Study:
    kinds = {"": "valid", ", classical": "classical"}
    methods = [
        {"name": name, "label": f"`{name}`{end}", "p_value": kind} for name in names for end, kind in kinds.items()
    ]
    return study | {"method": methods, "alpha": list(ALPHAS), "check_null": True}


_NO_EFFECT = {"model": "btn", "additive": 0.0, "prevalence": 0.01}
STUDIES = {
    "a haplotype at 1%, 100 + 5,000": _with_both(
        {
            "population": {"haplotypes": {"11": 0.5, "12": 0.3, "21": 0.19, "22": 0.01}},
            "trait": _NO_EFFECT,
            "sample": {"cases": 100, "controls": 5000},
        },
        "btn",
        "haplotype_score",
    ),
    "30 rare variants, 100 + 400": _with_both(
        designs.rare("skat", True) | {"trait": _NO_EFFECT, "sample": {"cases": 100, "controls": 400}}, "skat"
    ),
}


def _rejections(study: Study, start: int) -> np.ndarray:
    """[method, alpha]."""
    (design,) = plan_study(read_study(study)).designs.values()
    size, found = min(_PEOPLE_AT_ONCE // design.simulator.layout.people, 500), []
    for first in range(start, start + _IN_A_TASK, size):
        batch = design.simulator.draw_units(design.stream, first, min(size, start + _IN_A_TASK - first))
        found.append([own.method.fit(batch, 0, first).targets["association"]["p"] for own in design.analyses.values()])
    return (np.concatenate(found, axis=1)[:, :, None] <= ALPHAS).sum(axis=1)


def tails_table(pool: Executor, replicates: int) -> Table:
    starts = range(0, replicates, _IN_A_TASK)
    total = len(starts) * _IN_A_TASK
    table = Table("tails", f"Type I error over alpha: by importance sampling, and in {total:,} plain replicates")
    for name, study in STUDIES.items():
        with tempfile.TemporaryDirectory() as folder:
            rows = run(study, folder, _TILTED).to_pylist()
        levels = [row for row in rows if (row["target"], row["measure"]) == ("association", "type1_error")]
        counts = sum(pool.map(partial(_rejections, study), starts)).ravel().tolist()
        for level, count in zip(levels, counts, strict=True):
            alpha, value = level["alpha"], level["value"]
            apart = abs(count / total - value) / math.sqrt(level["mcse"] ** 2 + max(value, alpha) / total)
            table.rows.append(
                {"Design": name, "Method": level["method"], "alpha": f"{alpha:g}"}
                | {"Importance sampling": f"{value / alpha:.2f} ± {level['mcse'] / alpha:.2f}"}
                | {"Brute force": f"{count / total / alpha:.2f} ± {math.sqrt(count) / total / alpha:.2f}"}
            )
            if not level["sampling"] or apart > _MOST_APART:
                table.faults.append(f"{name}: {level['method']} at {alpha:g} has no weighted figure that agrees.")
    return table
