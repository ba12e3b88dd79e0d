"""The simulator's times to an event, against closed forms."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import haplopower
import naive_simulation as naive
from haplopower import InputError
from support import RARE, close_to_rate, simulator_of

SNP = {"haplotypes": {"A": 0.7, "G": 0.3}}
SHARES = np.array([0.49, 0.42, 0.09])


def logrank(data):
    """The score test of the first SNP, for times without ties among the events."""
    order = np.argsort(-data.trait, kind="stable")
    x, events, at_risk = data.genotypes[order, 0], data.events[order], np.arange(1, len(order) + 1)
    means = np.cumsum(x) / at_risk
    variance = (np.cumsum(x * x) / at_risk - means**2)[events].sum()
    return stats.chi2.sf((x - means)[events].sum() ** 2 / variance, 1)


def trial(population=SNP, sample=(), **trait):
    usual = {"model": "btn", "outcome": "survival", "risk_haplotype": "G", "hazard_ratio": 1.3, "event_proportion": 0.4}
    return {
        "population": population,
        "trait": usual | trait,
        "sample": {"n": 600} | dict(sample),
        "method": {"name": "logrank"},
    }


def simulator_for(*arguments, **trait):
    return simulator_of(trial(*arguments, **trait), [logrank])


@pytest.mark.parametrize("shape", [0.5, 1, 2.5])
def test_each_class_has_its_weibull_times(shape):
    simulator = simulator_for(SNP, {"n": 60_000, "follow_up": 5}, hazard_ratio=[1.5, 3], weibull_shape=shape)
    batch, hazards = simulator.draw(1, 0, 1), math.exp(simulator.effect.baseline) * np.array([1, 1.5, 3]) / 3**0.5
    assert SHARES @ -np.expm1(-hazards) == approx(0.4, abs=1e-12)
    copies, times, events = batch.alleles[0, 0].sum(axis=0), batch.times[0], batch.events[0]
    assert (times[~events] == 5).all()
    for k, hazard in enumerate(hazards):
        assert close_to_rate(events[copies == k], -math.expm1(-hazard))
        uniform = np.expm1(-hazard * (times[events & (copies == k)] / 5) ** shape) / math.expm1(-hazard)
        assert stats.kstest(uniform, "uniform").pvalue > 1e-3


@pytest.mark.parametrize(("dropout", "entry"), [(0, 0), (0.2, 0), (0, 2), (0.3, 2), (0.3, 5)])
def test_expected_events_are_those_of_lachin_and_foulkes(dropout, entry):
    sample = {"n": 100_000, "follow_up": 5, "entry_period": entry}
    simulator = simulator_for(SNP, sample, dropout_proportion=dropout, proportions_at=3)
    hazards = math.exp(simulator.effect.baseline) * 1.3 ** np.arange(-1, 2) / 3
    both = hazards - math.log1p(-dropout) / 3
    left = (np.exp(-both * (5 - entry)) - np.exp(-both * 5)) / (both * entry) if entry else np.exp(-both * 5)
    share, facts = SHARES @ (hazards / both * (1 - left)), simulator.implications()
    assert facts["observed_event_proportion"] == approx(share, rel=1e-9)
    assert facts["expected_events"] == approx(100_000 * share, abs=0.5)
    assert close_to_rate(simulator.draw(2, 0, 1).events, share)


@pytest.mark.parametrize("shape", [0.3, 4])
def test_calibration_and_events_with_a_normal_covariate_and_a_weibull_baseline(shape):
    keys = {"hazard_ratio": 1, "covariate_effects": [1.5], "weibull_shape": shape, "dropout_proportion": 0.3}
    simulator = simulator_for(SNP, {"n": 100_000, "entry_period": 0.5}, **keys)
    z, weights = np.polynomial.hermite_e.hermegauss(150)
    hazards, weights = np.exp(simulator.effect.baseline + 1.5 * z), weights / weights.sum()
    assert weights @ -np.expm1(-hazards) == approx(0.4, abs=1e-7)

    def seen(log_time):
        t = math.exp(log_time)
        return weights @ (shape * hazards * t**shape * np.exp(-hazards * t**shape)) * 0.7**t * min(1, 2 * (1 - t))

    share = integrate.quad(seen, -100, 0, points=[-10, -3, math.log(0.5)], limit=200)[0]
    assert simulator.implications()["observed_event_proportion"] == approx(share, rel=1e-6)
    assert close_to_rate(simulator.draw(2, 0, 1).events, share)


def test_truths_are_on_the_log_hazard_and_have_no_intercept():
    simulator = simulator_for(hazard_ratio=2, gene_action="dominant", covariate_effects=[0.3])
    values, half = simulator.truth.values, math.log(2) / 2
    expected = {"additive": half, "dominance": half, "interaction": 0, "z1": 0.3}
    expected |= {"hazard_ratio_1_vs_0": 2, "hazard_ratio_2_vs_0": 2, "hazard_ratio_2_vs_1": 1}
    assert {name: values[name] for name in expected} == approx(expected)
    assert not {"intercept", "odds_ratio_1_vs_0"} & {*values, *simulator.implications()}


@pytest.mark.parametrize("model", naive.MODELS)
def test_every_effect_and_its_twin_have_the_event_proportion(model):
    study = naive.study_of(naive.MODELS[model], {"event_proportion": 0.2}, {"n": 100}) | {"method": {"name": "logrank"}}
    own = [function for name, function in naive.FUNCTIONS.items() if name == study["trait"]["model"]]
    simulator = simulator_of(study, [logrank, *own])
    for each in (simulator, simulator.null_twin()):
        shares = each.draw(1, 0, 400).events.mean(axis=1)
        assert abs(shares.mean() - 0.2) < 4 * stats.sem(shares)
        assert each.implications()["expected_events"] == 20 and "intercept" not in each.implications()


@pytest.mark.parametrize("proportion", [1e-3, 0.3, 0.98])
def test_each_set_of_causal_variants_has_the_event_proportion(proportion):
    keys = {"model": "variants", "risk_haplotype": None, "causal_count": 1, "hazard_ratio": 6, "protective_share": 0.5}
    regions = {"haplotypes": [{"A": 0.6, "G": 0.4}, {"C": 0.99, "T": 0.01}]}
    way = simulator_for(regions, event_proportion=proportion, **keys).own_way
    sets = way.sets.draw(1, 0, 30)
    for (variant,), (effect,), shift in zip(*sets, way.shifts(sets), strict=True):
        hazards = np.exp(way.source.predictor.offsets[0] + shift + effect * np.arange(3))
        shares = stats.binom.pmf(np.arange(3), 2, (0.4, 0.01)[variant])
        assert shares @ -np.expm1(-hazards) == approx(proportion, rel=1e-5)


@pytest.mark.parametrize(
    ("population", "ratio", "logarithm"),
    [
        (SNP | {"subpopulation_frequencies": {"G": 0.6}}, "subpopulation_hazard_ratio", "subpopulation_effect"),
        (SNP, "hazard_ratio", "rule_effect"),
        (RARE, "hazard_ratio", "additive"),
    ],
)
def test_a_hazard_ratio_is_the_exponential_of_an_effect(population, ratio, logarithm):
    other = {"hazard_ratio": None, "risk_haplotype": None}
    keys = {
        "rule_effect": other | {"model": "boolean", "rule": "0{G}"},
        "additive": other | {"model": "variants", "causal_count": 5},
    }.get(logarithm, {})
    one, two = (simulator_for(population, **keys | own) for own in ({ratio: 2}, {logarithm: math.log(2)}))
    assert one.draw(1, 0, 2).trait == approx(two.draw(1, 0, 2).trait)


@pytest.mark.parametrize(
    ("sample", "trait", "message"),
    [
        ({}, {"event_proportion": None}, "event_proportion is missing"),
        ({}, {"event_proportion": 30}, "for 30%, write 0.3"),
        ({}, {"hazard_ratio": None, "odds_ratio": 2}, "give additive or hazard_ratio"),
        ({}, {"outcome": "binary", "event_proportion": None, "prevalence": 0.1}, "hazard_ratio does not go with"),
        ({}, {"prevalence": 0.1}, 'prevalence does not go with outcome = "survival"'),
        ({}, {"hazard_ratio": None, "additive": 80}, "Is it a hazard ratio"),
        ({}, {"proportions_at": 5}, "follow_up"),
        ({"entry_period": 2}, {}, "longer than follow_up"),
        ({"n": None, "cases": 10, "controls": 10}, {}, "has no cases or status"),
    ],
)
def test_mistakes_are_refused(sample, trait, message):
    with pytest.raises(InputError, match=message):
        haplopower.check(trial(SNP, sample, **trait), plugins=[logrank])
