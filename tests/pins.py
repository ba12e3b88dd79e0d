"""What each method and each part of the simulator gives on fixed input. Run this file to pin that anew."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import naive_simulation as naive
from haba_support import boolean_study
from haplopower.genetics.data import Batch, Layout, Locus, Region, TraitType
from haplopower.genetics.outcomes import Fits
from haplopower.genetics.scope import UNKNOWN
from haplopower.methods.each_region import over_regions
from haplopower.methods.plugin import load_plugins
from haplopower.methods.registry import METHODS, method_class
from haplopower.numerics.random import stream_key
from haplopower.simulation.tails import tilt
from support import (
    ANCESTRIES,
    FIVE_SNPS,
    GENE,
    RARE,
    THREE_SNPS,
    btn_study,
    simulator_of,
    variants_study,
    write_ancestries,
)

PINNED = Path(__file__).with_name("pinned.json")
_PEOPLE = 150
# Beside each method's defaults, the options that take another path.
OPTIONS = {
    "btn": [{"estimator": "firth"}, {"interaction": "z1"}, {"window": 2}],
    "haba": [{"search": "ga", "penalty": "none", "halt_after": 20}],
    "sem": [{"test": "wald", "coding": "genotype"}],
    "mem": [{"null": "mixture"}],
    "single_snp": [{"test": "recessive"}],
    "haplotype_glm": [{"risk_haplotype": "GGG"}, {"window": 2}],
}
_CHEAPER = {"haba": {"permutations": 19}, "mem": {"draws": 2000}}


def _data(outcome, regions, first, count):
    """NumPy's old generator, whose streams never change."""
    loci = [Locus(f"snp{k}", ("A", "G"), frequencies=(0.6, 0.4)) for k in range(3 * regions)]
    layout = Layout(
        _PEOPLE, tuple(Region(f"g{k + 1}", tuple(loci[3 * k : 3 * k + 3])) for k in range(regions)), ("z1",), outcome
    )
    batch, rng = Batch.empty(layout, count), np.random.RandomState(first)
    shared = rng.normal(size=(count, regions, 1, 2, _PEOPLE))
    alleles = (shared + rng.normal(size=(count, regions, 3, 2, _PEOPLE)) > 0.36).reshape(batch.alleles.shape)
    batch.alleles[:], batch.covariates[:] = np.sort(alleles, axis=2), rng.normal(size=batch.covariates.shape)
    trait = alleles[:, :3].all(axis=1).sum(axis=1) + batch.covariates[:, 0] + rng.normal(size=batch.trait.shape)
    batch.trait[:] = trait > 0.5 if outcome is TraitType.BINARY else trait
    batch.alleles[:, 1, :, ::25] = -1
    return batch


def _fitted(method, outcome, regions):
    batch = _data(outcome, regions, 0, 2)
    method = over_regions(method, batch.layout)
    if parts := method.shared_parts(batch.layout, partial(_data, outcome, regions), 1):
        method = method.with_shared([part() for part in parts])
    fits, outputs = method.fit(batch, 1, 0), method.outputs(batch.layout)
    found = {"status": [(outputs.statuses + outputs.failures)[status] for status in fits.status]}
    found |= {
        f"{target} {name}": own.tolist() for target, fields in fits.targets.items() for name, own in fields.items()
    }
    return {"revision": method.full_revision}, found | {" ".join(key): own.tolist() for key, own in fits.scores.items()}


def _plugin():
    def plugin(data):
        return {"p": data.rng.random(), "additive": {"estimate": np.nanmean(data.genotypes), "se": np.random.rand()}}

    (method,) = load_plugins(plugin)[0].values()
    return {"revision": method.revision}, _fitted(method, TraitType.BINARY, 1)[1]


def _drawn(study):
    simulator = simulator_of(study, naive.FUNCTIONS)
    found = {"identity": [str(stream_key(simulator.identity))], "nulls": sorted(set(simulator.truth.nulls))}
    for prefix, own in (("", simulator), ("twin's ", simulator.null_twin())):
        batch = own.draw(1, 3, 2)
        for name in ("alleles", "trait", "covariates"):
            values = getattr(batch, name).reshape(2, -1)
            found[prefix + name] = (values @ np.cos(np.arange(values.shape[1]))).tolist()
    picks = {"risk_haplotype": ["GT", "11"], "rule": ["0<0,1>", "1<0,1> * 2<1,0>"], "predicts": ["case"] * 2}
    fits = Fits(np.zeros(2, int), {target: {"choice": np.array(own)} for target, own in picks.items()})
    if "rule" in study["trait"] and "haplotypes" in study["population"]:
        fits.targets["rule"]["choice"] = np.array(["0{GT}", "0{GT} * 0{AC}^C"])
    found |= {" ".join(key): own.tolist() for key, own in simulator.score(fits, 1, 3).items()}
    if drawn := simulator.effect.drawn(1, 3, 2):
        found |= {" ".join(key): own.tolist() for key, own in drawn.scores.items()}
    revisions = {name: own for name, own in simulator.revisions.items() if isinstance(own, int)}
    return revisions, found | {f"true {name}": [value] for name, value in simulator.truth.values.items()}


def _tilted(study):
    null = simulator_of(study).null_twin()
    batch, log_weights = tilt.Tilt(null, str(study), UNKNOWN, "", 1e-6).draw(1, 3, 8)
    found = {"log weights": log_weights.tolist(), "alleles": batch.alleles.sum(axis=(1, 2, 3)).tolist()}
    return null.revisions | {"tilt": tilt.REVISION}, found


def _of_ancestries():
    with tempfile.TemporaryDirectory() as folder:
        population = FIVE_SNPS | {"ancestry_file": write_ancestries(Path(folder, "labels.tsv"), group="ABB")}
        trait = {"risk_haplotype": "ACAGT", "ancestry_effects": {"A": 0.5}}
        return _drawn(btn_study(population | {"inbreeding": 0.1}, {"n": 50, "phased": True}, **trait))


def cases():
    """By name, functions that give the revisions behind some outputs, and those outputs."""
    found = {"plugin": _plugin, "ancestries": _of_ancestries}
    counted = btn_study(n={"cases": 300, "controls": 900, "missing_rate": 0.1}, covariate_effects=None)
    found |= {"counts": partial(_drawn, counted), "tilted counts": partial(_tilted, counted)}
    found["tilted people"] = partial(_tilted, btn_study())
    for name in METHODS:
        kind = method_class(name)
        for options, outcome in ((options, own) for options in [{}, *OPTIONS.get(name, [])] for own in kind.outcomes):
            if outcome is TraitType.BINARY or not options:
                method = kind.parse(_CHEAPER.get(name, {}) | options)
                found[f"{name}, {outcome} {json.dumps(options)}"] = partial(_fitted, method, outcome, 1)
    for name in ("btn", "sem", "haba"):
        found[f"{name}, two regions"] = partial(
            _fitted, method_class(name).parse(_CHEAPER.get(name, {})), TraitType.BINARY, 2
        )

    imperfect = {"missing_rate": 0.1, "genotyping_error": 0.05, "misclassification_rate": 0.1}
    studies = {
        "paper's rule": boolean_study(3, 20, 30, 2, rule=None, markers=2),
        "relative risk": btn_study(
            THREE_SNPS,
            {"n": 50, "untyped_snps": [1]} | imperfect,
            risk_haplotype="111",
            additive=None,
            intercept=None,
            prevalence=0.1,
            relative_risk=[1.5, 2],
        ),
        "variance explained": btn_study(n=50, outcome="continuous", additive=None, variance_explained=0.1),
        "rare variants": variants_study(
            RARE | ANCESTRIES,
            {"cases": 60, "controls": 90, "missing_rate": 0.01, "genotyping_error": 0.002},
            effect_by_frequency="log10",
            protective_share=0.3,
            covariate_effects=[0.5],
        ),
        "survival": btn_study(
            n={"n": 50, "follow_up": 3, "entry_period": 1},
            outcome="survival",
            intercept=None,
            event_proportion=0.4,
            dropout_proportion=0.2,
            weibull_shape=1.5,
        ),
        "tagged variants": variants_study(
            GENE,
            {"n": 50, "tag_r2": 0.8},
            outcome="continuous",
            prevalence=None,
            odds_ratio=None,
            variance_explained=0.1,
        ),
    }
    shapes = ["normal", "lognormal", "t", naive.LISTED]
    for number, (name, model) in enumerate(naive.MODELS.items()):
        status, sample = {"outcome": "binary", "prevalence": 0.1}, {"cases": 20, "controls": 30} | imperfect
        studies[f"{name}, cases"] = naive.study_of(model, status, sample)
        studies[f"{name}, status"] = naive.study_of(model, status, {"n": 50})
        continuous = {"outcome": "continuous", "residuals": shapes[number % len(shapes)]}
        studies[f"{name}, continuous"] = naive.study_of(model, continuous, {"n": 50})
    return found | {name: partial(_drawn, study) for name, study in studies.items()}


def differing(pinned, outputs):
    """The names of those that differ by more than processors' rounding, and iterations' ends, explain."""

    def agree(first, second):
        if any(isinstance(value, str) for value in (*first, *second)) or len(first) != len(second):
            return first == second
        return np.allclose(np.array(first, float), np.array(second, float), rtol=1e-4, atol=1e-7, equal_nan=True)

    both = pinned.keys() & outputs.keys()
    return sorted(pinned.keys() ^ outputs.keys() | {name for name in both if not agree(pinned[name], outputs[name])})


def _short(value):
    return value if isinstance(value, str) else None if np.isnan(value) else float(f"{value:.8g}")


def pin_anew():
    """Outputs that changed are pinned only with a new revision."""
    before, lines = json.loads(PINNED.read_text()), []
    for name, case in cases().items():
        revisions, outputs = case()
        if name in before and before[name]["revisions"] == revisions:
            if changed := differing(before[name]["outputs"], outputs):
                sys.exit(f"{name} changed in {', '.join(changed)}. Raise the revision of the method or part that did.")
            outputs = before[name]["outputs"]
        short = {key: [own if own is None else _short(own) for own in values] for key, values in outputs.items()}
        lines.append(f"{json.dumps(name)}: {json.dumps({'revisions': revisions, 'outputs': short})}")
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    pin_anew()
