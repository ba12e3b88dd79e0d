"""A whole BTN replicate beside R's haplo.glm."""

from common import compare, our_cost, require_r, run_r

STUDY = {
    "population": {"allele_frequencies": [0.7, 0.7], "ld": {"D12": 0.02}},
    "trait": {"model": "btn", "risk_haplotype": "11", "intercept": 0.5, "additive": 1.0, "covariate_effects": [1.5]},
    "sample": {"n": 200},
    "method": [{"name": "btn"}],
}

if __name__ == "__main__":
    require_r("haplo.stats")
    compare(
        "btn, 2 SNPs, n = 200, one covariate",
        lambda: our_cost(STUDY, 50_000),
        "haplo.glm",
        lambda: float(run_r("haplo_glm.R", 100)),
    )
