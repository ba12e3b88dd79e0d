"""Prints simulated_example.csv. No real person is in it."""

import numpy as np

CASES, CONTROLS, POOL = 117, 435, 20_000
# The BTN paper's Table 5: the first block's haplotypes, the effects of TC, and those of the five covariates.
FIRST_BLOCK = {"TG": 0.6196, "TC": 0.1259, "CC": 0.2545}
INTERCEPT, ADDITIVE, DOMINANCE = -3.235, -0.606, -0.092
EFFECTS = {"age": 0.036, "weight": 0.043, "preterm": -0.328, "baby_sex": -0.547, "bmi": -0.076}
# Made up, as are the covariates' distributions: a lone SNP and a second block, with no effect.
LONE_SNP, SECOND_BLOCK = {"A": 0.7, "G": 0.3}, {"CGT": 0.55, "TCG": 0.3, "CGG": 0.13, "TGG": 0.02}


def lines() -> list[str]:
    rng = np.random.RandomState(3)  # a seed whose fits are regular; unlike a Generator, it never changes
    parts = [rng.choice(list(each), (POOL, 2), p=list(each.values())) for each in (LONE_SNP, FIRST_BLOCK, SECOND_BLOCK)]
    weight = rng.normal(63, 11, POOL).clip(38).round(1)
    covariates = {
        "age": rng.normal(26, 6.5, POOL).clip(13, 45).round(),
        "weight": weight,
        "preterm": rng.poisson(0.15, POOL),
        "baby_sex": rng.randint(0, 2, POOL),
        "bmi": (weight / rng.normal(1.57, 0.06, POOL) ** 2).round(1),
    }
    log_odds = INTERCEPT + np.array([-ADDITIVE, DOMINANCE, ADDITIVE])[(parts[1] == "TC").sum(axis=1)]
    log_odds += sum(effect * covariates[name] for name, effect in EFFECTS.items())
    case = rng.random_sample(POOL) < 1 / (1 + np.exp(-log_odds))
    rows = ["# Simulated from the estimates in Table 5 of the BTN paper. These are not patients."]
    rows.append(",".join(["id", "status", *covariates, *(f"snp{number}" for number in range(1, 7))]))
    for number, i in enumerate(rng.permutation([*np.flatnonzero(case)[:CASES], *np.flatnonzero(~case)[:CONTROLS]]), 1):
        chromosomes = ["".join(part[i, side] for part in parts) for side in (0, 1)]
        genotypes = ["".join(sorted(alleles)) for alleles in zip(*chromosomes, strict=True)]
        values = [f"{column[i]:g}" for column in covariates.values()]
        rows.append(",".join([f"sim{number:03}", "case" if case[i] else "control", *values, *genotypes]))
    return rows


if __name__ == "__main__":
    print(*lines(), sep="\n")
