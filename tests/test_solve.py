import numpy as np
import pytest
from scipy import optimize, stats

import haplopower
from answers import Heard, rate_row
from commands import command
from haplopower.study.file import read_study
from haplopower.study.search import Trial, search
from haplopower.study.solved import Found, Question, Tried
from support import btn_study, close_to_rate, rows_of


def drive(power_at, start, rng, replicates=2000, power=0.8):
    """Search on a known curve. Return the answer and the replicates spent."""
    steps, spent, trials = search(start, (2.0, 1000.0), lambda d: round(d * d) ** 0.5, power, 0.05, replicates), 0, None
    while True:
        try:
            asked = steps.send(trials)
        except StopIteration as end:
            return end.value, spent
        trials = [Trial(d, rng.binomial(count, power_at(d * d)) / count, 0.0, count) for d, count in asked]
        spent += sum(count for _, count in asked)


@pytest.mark.parametrize(("start", "power"), [(5, 0.8), (22, 0.8), (300, 0.8), (22, 0.99), (22, 0.2)])
def test_the_interval_covers_at_its_stated_rate_and_the_search_is_cheap(start, power):
    def power_at(n):
        return stats.ncx2.sf(stats.chi2.isf(0.05, 5), 5, n / 50)

    true, rng = optimize.brentq(lambda n: power_at(n) - power, 10, 1e4) ** 0.5, np.random.default_rng(start)
    answers, spent = zip(*(drive(power_at, start, rng, 4000, power) for _ in range(500)), strict=True)
    assert close_to_rate([answer.lower <= true <= answer.upper for answer in answers], 0.95)
    assert np.mean(spent) < (3 if power < 0.9 else 5) * 4000


@pytest.mark.parametrize(
    ("level", "statuses"), [(0.05, ["not reached"]), (0.76, ["not reached", "too flat"]), (0.95, ["always reached"])]
)
def test_a_power_that_levels_off_gets_no_answer(level, statuses):
    rng = np.random.default_rng(1)
    assert all(drive(lambda n: level, 20, rng)[0].status in statuses for _ in range(50))


def test_the_cases_for_the_global_haplotype_test_are_haplo_power_ccs(tmp_path):
    study = read_study("grant").keys | {"grid": {"cases": [100, 200]}, "method": [{"name": "haplotype_score"}]}
    heard = Heard()
    (row,) = haplopower.solve(study, "cases", 0.8, tmp_path, jobs=1, listener=heard).to_pylist()
    assert row["status"] == "found" and row["lower"] < row["value"] < row["upper"]
    assert row["value"] == pytest.approx(1301 / 2, rel=0.05) and 0.03 < row["type1_error"] < 0.07
    assert (tmp_path / "solution.csv").read_text().startswith("scenario,method,value,lower,upper")
    assert (tmp_path / "figures/solution.png").exists()
    assert heard.started[0].endswith("search step 1") and any(name.endswith("the check") for name in heard.started)
    assert len(set(heard.started)) == len(heard.started)
    again = Heard()
    assert haplopower.solve(study, "cases", 0.8, tmp_path, jobs=1, listener=again).to_pylist() == [row]
    assert not again.started


def test_a_protective_effect_is_solved_in_its_own_direction_and_an_impossible_one_is_not(tmp_path):
    trait = {"additive": None, "intercept": None, "covariate_effects": [], "prevalence": 0.1, "odds_ratio": 0.5}
    study = btn_study(
        {"haplotypes": {"A": 0.7, "G": 0.3}}, {"controls": 1000}, [{"name": "single_snp"}], risk_haplotype="G", **trait
    )
    table = haplopower.solve(study | {"grid": {"cases": [1000, 2]}}, "odds_ratio", 0.8, tmp_path, jobs=1)
    (found,), (lost,) = rows_of(table, cases=1000), rows_of(table, cases=2)
    expected = np.exp(-2.80 * (2 / (2000 * 0.28 * 0.72)) ** 0.5)
    assert found["lower"] < found["value"] < found["upper"] and found["value"] == pytest.approx(expected, abs=0.015)
    assert (lost["status"], lost["value"]) == ("not reached", None)


@pytest.mark.parametrize(
    ("rejections", "failed", "status"), [(155, 3, "found"), (132, 3, "not confirmed"), (20, 175, "fits failed")]
)
def test_an_answer_stands_only_if_its_check_bears_it_out(rejections, failed, status):
    question = Question(0, 0, 0.05, status="found", found=Found(400, 361, 441))
    question.checked = Tried(400, rate_row(rejections, 200, failed), "the status not_converged")
    question.settle(0.8)
    assert question.status == status and (question.found is None) == (status == "fits failed")


def test_bad_questions_are_refused(tmp_path):
    for arguments, message in (
        (["--for", "case"], "Did you mean cases?"),
        (["--for", "cases", "--power", "80"], "between alpha and 1"),
        (["--for", "n"], "Use --for cases"),
        (["--for", "cases", "--power", "0.999"], "use 40,000 or more"),
        (["--for", "cases", "--test", "interaction"], "no method of the study has the test"),
    ):
        status, _, err = command("solve", "grant", "--out", tmp_path / "out", *arguments)
        assert status == 2 and message in err and not (tmp_path / "out").exists()
