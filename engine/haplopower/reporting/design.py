"""A study's design in words, from its record alone: aims, data, estimands, methods and measures."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any

from haplopower.files.panel import COMMON
from haplopower.files.ranges import is_range
from haplopower.reporting import phrases
from haplopower.reporting.page import as_label, as_text, counted, in_clauses, in_words
from haplopower.reporting.results import Entry, Results
from haplopower.study.axes import SAMPLE_SIZES
from haplopower.study.record import Record, ScenarioRecord
from haplopower.study.rows import Row

Keys = dict[str, Any]
_MOST_VALUES, _MOST_ITEMS = 6, 10  # of a key, and of a list or table that is one value
_FEW = 25  # copies of a haplotype in a panel, below which its frequency has a standard error of over a fifth
_MEASURES = {
    "power": "Power is the share of all replicates in which a test rejects; a failed fit does not reject.",
    "type1_error": "Type I error is that share where the test's null is true: in the scenario itself, or else in its "
    "twin, which has no genetic effect on the trait and keeps all else.",
    "recovery": "Recovery is the share of replicates in which a method picks the true one.",
    "bias": "Bias is the mean estimate less the truth.",
    "coverage": "Coverage is the share of 95% intervals that hold the truth.",
}


def keys_of(record: Record, scenario: ScenarioRecord) -> Keys:
    """All that the study sets for one scenario, and the defaults without which that cannot be read."""
    keys = {
        key: value for name in ("population", "trait", "sample") for key, value in record.study.get(name, {}).items()
    }
    keys |= {key: value for key, value in scenario.values.items() if value is not None}
    if _word(keys.get("outcome")) == "continuous":
        keys.setdefault("residual_variance", 1)
    if any(map(is_range, _flat(keys.get("snps", [])))):
        keys.setdefault("min_allele_frequency", COMMON)
    return keys


def _flat(value: Any) -> list[str]:
    return [text for own in value for text in _flat(own)] if isinstance(value, list) else [str(value)]


def is_stratified(record: Record, scenario: ScenarioRecord) -> bool:
    keys = keys_of(record, scenario)
    differs = keys.get("subpopulation_effect") or keys.get("subpopulation_odds_ratio", 1) != 1
    return bool(differs and keys.get("subpopulation_frequencies"))


def setting(values: Keys, without: Sequence[str] = ()) -> str:
    return ", ".join(f"{key} = {as_text(v)}" for key, v in values.items() if v is not None and key not in without)


def place(entry: Entry, row: Row | None = None) -> str:
    """With a row, where its replicates are from."""
    given, twin = setting(entry.scenario.values), row is not None and row.null_from == "twin"
    return "the null twin of " * twin + f"scenario {entry.number}" + f" ({given})" * bool(given)


def _word(value: Any) -> str:
    return str(value).strip().casefold()


def _value(key: str, value: Any) -> str:
    if key in ("panel", "panel_samples"):
        return PurePath(value).name if isinstance(value, str) else f"a list of {counted(len(set(value)), 'id')}"
    if key == "haplotypes" and isinstance(value, dict):
        value = {name: float(f"{frequency:.4g}") for name, frequency in value.items()}
    if key == "snps" and len(_flat(value)) == 1:
        return f"({_flat(value)[0]})"
    if key == "haplotypes_per_region" and isinstance(value, list):
        return " to ".join(map(as_text, value))
    if isinstance(value, dict | list) and value:
        items = (
            [f"{name} = {_value('', own)}" for name, own in value.items()]
            if isinstance(value, dict)
            else [_value("", own) for own in value]
        )
        shown = items if len(items) <= _MOST_ITEMS else [*items[:3], f"and {len(items) - 3:,} more"]
        return items[0] if len(items) == 1 else f"({', '.join(shown)})"
    is_count = key in ("n", "cases", "controls", "regions")
    return f"{int(value):,}" if is_count else "none" if value in ([], {}) else as_text(value)


def _values(key: str, values: list[Any]) -> str:
    texts = list(dict.fromkeys(_value(key, value) for value in values))
    if len(texts) > _MOST_VALUES and all(type(value) in (int, float) for value in values):
        return f"{_value(key, min(values))} to {_value(key, max(values))} ({len(texts):,} values)"
    return in_words(texts, "or", _MOST_VALUES)


def _phrase(key: str, values: list[Any], context: dict[str, str]) -> str:
    one = all(len(value) == 1 if isinstance(value, list) else value == 1 for value in values)
    form = re.sub(r"\((a |an |one )\)", r"\1" * one, phrases.KEYS.get(key) or phrases.KINDS.get(key, f"{key} = {{}}"))
    form = form.replace("(s)", "s" * (not one)).replace("{}", "{values}")
    return form.format_map(defaultdict(str, context, values=_values(key, values)))


def said(values: Keys, without: Sequence[str] = ()) -> str:
    """As `setting`, in words: 300 cases and an odds ratio of 1.2."""
    shown = {key: value for key, value in values.items() if value is not None and key not in without}
    return in_words((_phrase(key, [value], {}) for key, value in shown.items()), most=99)


def _range(values: list[float], form: str) -> str:
    return " to ".join(dict.fromkeys(f"{own:{form}}" for own in (min(values), max(values))))


def _of_risk_haplotype(scenarios: list[ScenarioRecord]) -> str:
    """Its frequency, if every scenario lists it."""
    found = []
    for scenario in scenarios:
        tables = [own for name, own in scenario.implications.items() if name.endswith("haplotype_frequencies")]
        name = scenario.truth.choices.get("risk_haplotype")
        found.append(next((table[name] for table in tables if name in table), math.nan))
    if any(map(math.isnan, found)):
        return ""
    mixed = any("frequencies_in_second_subpopulation" in scenario.implications for scenario in scenarios)
    seen = min(scenario.implications.get("risk_haplotypes_in_panel", _FEW) for scenario in scenarios)
    rare = f", from as few as {seen} of the panel's chromosomes" * (seen < _FEW)
    return f" (frequency {_range(found, '.3g')}{' in the first subpopulation' * mixed}{rare})"


def _contrast(model: str, group: list[Keys]) -> str:
    """Whom a ratio compares."""
    if model != "btn":
        return ""
    actions = list(dict.fromkeys(_word(keys.get("gene_action", "additive")) for keys in group))
    if len(actions) == 1:
        return f" {phrases.CONTRASTS[actions[0]]}"
    return f" ({', '.join(f'{phrases.CONTRASTS[action]} if {action}' for action in actions)})"


def _kind(keys: Keys) -> tuple[str, bool]:
    """The trait's model, and whether it is binary."""
    model = _word(keys["model"])
    if model in ("latent", "genotype_groups"):
        return model, "case_proportion" in keys
    return model, _word(keys.get("outcome")) != "continuous"


def _context(record: Record, scenarios: list[ScenarioRecord]) -> dict[str, str]:
    """What the phrases' names stand for, in scenarios whose traits are of one kind."""
    group = [keys_of(record, scenario) for scenario in scenarios]
    model, binary = _kind(group[0])
    scale = "mean" if not binary else "log odds" if model in ("btn", "boolean") else "liability"
    counts = [own.implications["snp_count"] for own in scenarios if "snp_count" in own.implications]
    panels = {own.implications.get("panel_note", "").partition(";")[0] for own in scenarios} - {""}
    return {
        "scale": f" on the {scale}",
        "half": f" (half the difference in {scale} between two copies and none)",
        "per_latent": " per unit of the latent variable",
        "frequency": _of_risk_haplotype(scenarios),
        "contrast": _contrast(model, group),
        "conditional": " given the covariates" * any(scenario.covariates for scenario in scenarios),
        "snp_count": f"{_range(counts, ',')} " if counts and counts != [1] * len(counts) else "",
        "in_range": " within the ranges" * (not all(is_range(x) for own in group for x in _flat(own.get("snps", [])))),
        "chromosomes": f" ({min(panels)})" if len(panels) == 1 else "",
        "at_random": " drawn at random",
    }


def _describe(record: Record, scenarios: list[ScenarioRecord], without: str) -> str:
    """Scenarios whose traits are of one kind."""
    group, context = [keys_of(record, scenario) for scenario in scenarios], _context(record, scenarios)
    model, binary = _kind(group[0])
    names = dict.fromkeys(key for keys in group for key in keys if key not in (*phrases.KINDS, without))

    def clauses(order: Iterable[str]) -> str:
        given = {key: [keys[key] for keys in group if key in keys] for key in order if key in names}
        texts: list[str] = []
        for key, own in given.items():
            text = _phrase(key, own, context) + " (in some scenarios)" * (len(own) < len(group))
            texts.append(f"{texts.pop()} {phrases.CONTINUING[key]} {text}" if key in phrases.CONTINUING else text)
        return in_clauses(texts)

    trait = f"A {'binary' if binary else 'continuous'} trait {phrases.MODELS.get(model, f'followed the {model} model')}"
    parts = {
        "The population had": clauses(phrases.POPULATION),
        f"{trait}, with": clauses(phrases.TRAIT),
        "Each data set had": clauses(phrases.SAMPLE),
        "Further settings were": clauses(key for key in names if key not in phrases.KEYS),
    }
    sentences = [f"{start} {rest}." for start, rest in parts.items() if rest]
    shares = [own.implications.get("variance_explained", 0) for own in scenarios]
    if any(shares) and "variance_explained" not in names and without not in phrases.TRAIT:
        sentences.append(f"The haplotype explained {_range(shares, '.2%')} of the trait's variance.")
    return " ".join(sentences)


def _by_kind(record: Record) -> list[list[int]]:
    groups: dict[tuple[str, bool], list[int]] = {}
    for number, scenario in enumerate(record.scenarios):
        groups.setdefault(_kind(keys_of(record, scenario)), []).append(number)
    return list(groups.values())


def sought(record: Record, key: str) -> str:
    """What a key is, without a value: the number of cases, the odds ratio per copy."""
    if key in SAMPLE_SIZES:
        return f"the number of {'people' if key == 'n' else key}" + " drawn at random" * (key == "n")
    context = _context(record, record.scenarios) if len(_by_kind(record)) == 1 else {}
    return "the " + re.sub(r"^an? | of 1\b", "", _phrase(key, [1], context))


def data(record: Record, without: str = "") -> list[str]:
    """A paragraph for each kind of trait, which may leave one key out."""
    groups, paragraphs = _by_kind(record), []
    for numbers in groups:
        which = f"Scenario{'s' * (len(numbers) > 1)} {in_words(map(str, numbers), most=5)}: " * (len(groups) > 1)
        paragraphs.append(which + _describe(record, [record.scenarios[number] for number in numbers], without))
    varied = [key for key in record.varied if key != without]
    counts = [len({as_text(scenario.values[key]) for scenario in record.scenarios}) for key in varied]
    if len(groups) == 1 and math.prod(counts) > len(record.scenarios):
        paragraphs[-1] += " Not every combination of these was simulated."
    return paragraphs


def _method_keys(record: Record) -> dict[str, Keys]:
    """By label. A plugin that no [[method]] names has none."""
    listed = record.study.get("method", [])
    labels = [method.label for method in record.scenarios[0].methods]
    entries = listed if isinstance(listed, list) else [listed]
    return {label: entries[number] if number < len(entries) else {} for number, label in enumerate(labels)}


def is_told(record: Record, method: str, option: str) -> bool:
    """Whether the study gives a method the scenario's own value of this option."""
    value = _method_keys(record)[method].get(option)
    return isinstance(value, str) and value.casefold() == "true"


def methods(record: Record) -> list[str]:
    """A phrase for each method: its label, what it is, and the options that the study sets."""
    texts = []
    for label, keys in _method_keys(record).items():
        name = str(keys.get("name", label)).strip()
        parts = [phrases.METHODS.get(name.casefold(), f"the function {name}")]
        usual, options = phrases.BY_DEFAULT.get(name.casefold(), ("", set()))
        parts += [usual] * (bool(usual) and not options & keys.keys())
        for key in (key for key in keys if key not in ("name", "label")):
            told = f"told the true {key.replace('_', ' ')} in advance"
            parts.append(told if is_told(record, label, key) else f"{key} = {as_text(keys[key])}")
        texts.append(f"{label} ({'; '.join(parts)})")
    return texts


def sources(record: Record) -> str:
    """A sentence on where the built-in methods come from."""
    labels = defaultdict[str, list[str]](list)
    for label, keys in _method_keys(record).items():
        if source := phrases.SOURCES.get(_word(keys.get("name", ""))):
            labels[source].append(label)
    clauses = [f"{in_words(own)} {'are' if own[1:] else 'is'} based on {source}" for source, own in labels.items()]
    return f"Here {'; '.join(clauses)}." * bool(clauses)


def data_sets(results: Results) -> str:
    """How many a scenario has. A run to a precision, or a partial one, has a range."""
    distinct = sorted(
        {row.replicates for e in results.entries for row in e.rows.values() if row.target == "status"}
    ) or [0]
    return f"{distinct[0]:,} to " * (len(distinct) > 1) + counted(distinct[-1], "data set")


def _estimands(results: Results) -> list[str]:
    rows = [(entry, row) for entry in results.entries for row in entry.rows.values()]
    tests = in_words(row.target for _, row in rows if row.alpha is not None)
    true = in_words(row.target for _, row in rows if row.measure == "bias")
    picked = in_words(row.target.replace("_", " ") for _, row in rows if row.measure == "recovery")
    given = any(entry.recoveries(row.target) for entry, row in rows if row.measure == "bias")
    sentences = [
        f"The tests are of {tests}." * bool(tests),
        f"The parameters with a true value are {true}." * bool(true),
        f"The methods are also judged on picking the true {picked}." * bool(picked),
        "Estimates that depend on that pick count only where it is right." * given,
    ]
    return [text] if (text := " ".join(filter(None, sentences))) else []


def design_terms(results: Results) -> dict[str, list[str]]:
    """The headings are those of Morris, White and Crowther, Stat Med 38:2074."""
    record, measured = results.record, set(results.summary.table["measure"].unique().to_pylist())
    words = {
        "power": "power",
        "type1_error": "type I error",
        "recovery": "recovery",
        "bias": "bias",
        "coverage": "coverage",
    }
    aim = f"To estimate the {in_words(words[name] for name in words if name in measured) or 'behaviour'} of "
    aim += f"{counted(len(record.scenarios[0].methods), 'method')} in {counted(len(record.scenarios), 'scenario')}"
    varied = [key for key in record.varied if len({as_text(own.values[key]) for own in record.scenarios}) > 1]
    size = data_sets(results)
    precision = record.study.get("precision")
    stop = f", until the main rate's 95% interval was within ±{precision:g}" if precision else ""
    level = f"Tests are at alpha = {in_words(f'{alpha:g}' for alpha in record.alpha)}."
    definitions = [text for name, text in _MEASURES.items() if name in measured]
    definitions += [level] * bool(measured & {"power", "type1_error"})
    return {
        "Aims": [aim + f", which differ in {in_words(map(as_label, varied))}" * bool(varied) + "."],
        "Data": [*data(record), f"Each scenario had {size}{stop}, from seed {record.seed}."],
        "Estimands": _estimands(results),
        "Methods": [
            *methods(record),
            *["All of them fit the same data sets."] * (len(record.scenarios[0].methods) > 1),
        ],
        "Measures": [" ".join([*definitions, "Each figure comes with its Monte Carlo standard error."])],
    }
