"""The reference cases, through the command line."""

import shutil

import pytest
from pytest import approx

from commands import analyze
from support import REFERENCE, read_reference, reference_cases

NAMES = {"alpha0": "intercept", "alpha1": "additive", "alpha2": "dominance"}


def fit_of(case, method, *options):
    columns, _ = read_reference(case)
    snps, covariates = (",".join(name for name in columns if name.startswith(start)) for start in ("snp", "z"))
    settings = [part for option in options for part in ("--set", option)]
    arguments = ["--trait", "y", "--covariates", covariates, "--region", f"g={snps}", *settings]
    (fit,) = analyze(REFERENCE / f"{case}.csv", method, *arguments)
    return fit


def assert_estimates(estimates, expected, tolerance):
    for name, value in expected["estimate"].items():
        assert estimates[NAMES.get(name, name)]["estimate"] == approx(value, abs=tolerance)
        assert estimates[NAMES.get(name, name)]["se"] == approx(expected["se"][name], rel=tolerance)


@pytest.mark.parametrize("case", reference_cases("haplotype_em"))
def test_haplotype_em(case):
    fit, expected = fit_of(case, "haplotype_em"), read_reference(case)[1]
    assert fit["n"] == expected["n"]
    assert fit["loglik"] > expected["em"]["loglik"] - 1e-6
    for name in {*fit["haplotypes"], *expected["em"]["frequencies"]}:
        assert fit["haplotypes"].get(name, 0) == approx(expected["em"]["frequencies"].get(name, 0), abs=1e-6)
    posteriors = {(row["id"], *row["pair"]): row["probability"] for row in fit["posteriors"]}
    for row in expected["em"]["posterior_first_12_rows"]:
        key = (str(row["id"]), *sorted([row["hap1"], row["hap2"]]))
        assert posteriors.get(key, 0) == approx(row["probability"], abs=1e-6)
    for ours, pair in zip(fit["ld"], expected["ld"]["pairs"], strict=True):
        assert ours["alleles"] == [pair["allele_a"], pair["allele_b"]]
        theirs = [pair[name] for name in ("n", "D", "abs_Dprime", "r2", "LR2")]
        assert [ours[name] for name in ("n", "D", "D_prime", "r2", "statistic")] == approx(theirs, abs=1e-6)
    exact = [snp["p_exact"] for snp in expected["hwe"]["snps"]]
    assert [snp["hardy_weinberg_p"] for snp in fit["snp_quality"]] == approx(exact, abs=1e-9)


@pytest.mark.parametrize("case", reference_cases("btn"))
def test_btn(case):
    expected, best = read_reference(case)[1], fit_of(case, "btn")
    assert best["risk_haplotype"] == expected["btn"]["best_by_aic"]
    listed = {row["haplotype"]: row for row in best["candidates"]}
    assert len(listed) == len(expected["btn"]["candidates"])
    for candidate in expected["btn"]["candidates"]:
        fit = fit_of(case, "btn", f"risk_haplotype={candidate['haplotype']}")
        tolerance = 1e-5 if candidate["status"] == "regular" else 1e-3
        assert fit["status"] == candidate["status"]
        assert listed[candidate["haplotype"]]["aic"] == approx(candidate["aic"], abs=tolerance)
        assert fit["tests"]["association"]["statistic"] == approx(candidate["LR1"], abs=tolerance)
        if candidate["status"] == "regular":
            assert_estimates(fit["estimates"], candidate, tolerance)
            for test in ("additive", "dominance"):
                assert fit["tests"][test]["statistic"] == approx(candidate[f"{test}_test"]["LR"], abs=tolerance)
        else:
            assert fit["estimates"]["dominance"] == dict.fromkeys(("estimate", "se", "lower", "upper"))
            assert fit["warnings"]


def test_firth_stands_in_where_there_is_no_maximum():
    fit, expected = fit_of("btn/separated_n120", "btn"), read_reference("btn/separated_n120")[1]
    (firth,) = (row for row in expected["firth"]["candidates"] if row["haplotype"] == fit["risk_haplotype"])
    assert_estimates(fit["firth"], firth, 1e-5)
    assert any("does not exist" in warning for warning in fit["warnings"])


@pytest.mark.parametrize("case", [case for case in reference_cases("btn") if "haplo_glm" in read_reference(case)[1]])
def test_haplotype_glm(case):
    fit, expected = fit_of(case, "haplotype_glm"), read_reference(case)[1]["haplo_glm"]
    assert (fit["baseline"], set(fit["estimates"])) == (expected["baseline"], set(expected["estimate"]))
    assert_estimates(fit["estimates"], expected, 1e-4)
    assert fit["haplotypes"] == approx(expected["frequencies"], abs=1e-4)
    assert fit["loglik"] == approx(expected["loglik"], abs=1e-5)
    assert fit["tests"]["association"]["statistic"] == approx(expected["LR_haplotypes_only"], abs=1e-5)


def blocks_of(path, *arguments):
    fits = analyze(path, "haplotype_glm", "--trait", "y", "--blocks", *arguments)
    return [[snp["snp"] for snp in fit["snp_quality"]] for fit in fits]


@pytest.mark.parametrize("case", reference_cases("blocks"))
def test_blocks(case):
    expected = read_reference(case)[1]["plink19"]["blocks"]
    assert blocks_of(REFERENCE / f"{case}.ped") == blocks_of(REFERENCE / f"{case}.csv") == expected


def test_blocks_without_positions_have_no_limit_in_kb(tmp_path):
    case = "blocks/snp40_noisy_n150"
    path, expected = shutil.copy(REFERENCE / f"{case}.csv", tmp_path), read_reference(case)[1]
    assert blocks_of(path) == expected["plink19_no_small_max_span"]["blocks"]
    assert blocks_of(path, "--map", REFERENCE / f"{case}.map") == expected["plink19"]["blocks"]
