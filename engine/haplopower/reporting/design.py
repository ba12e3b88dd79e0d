"""A study's design in words, from its record alone: aims, data, estimands, methods and measures."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from haplopower.methods.view import view_named
from haplopower.pages.page import as_label, as_text, counted, in_words
from haplopower.reporting.data_words import Keys, data
from haplopower.reporting.results import Entry, Results
from haplopower.study.record import Record
from haplopower.study.rows import Row

_MEASURES = {
    "power": "Power is the share of all replicates in which a test rejects; a failed fit does not reject.",
    "type1_error": "Type I error is that share where the test's null is true: in the scenario itself, or else in its "
    "twin, which has no genetic effect on the trait and keeps all else.",
    "recovery": "Recovery is the share of replicates in which a method picks the true one.",
    "bias": "Bias is the mean estimate less the truth.",
    "coverage": "Coverage is the share of 95% intervals that hold the truth.",
}


def setting(values: Keys, without: Sequence[str] = ()) -> str:
    return ", ".join(f"{key} = {as_text(v)}" for key, v in values.items() if v is not None and key not in without)


def place(entry: Entry, row: Row | None = None) -> str:
    """With a row, where its replicates are from."""
    given, twin = setting(entry.scenario.values), row is not None and row.null_from == "twin"
    scenario = f"scenario {entry.number} ({given})" if given else f"scenario {entry.number}"
    return f"the null twin of {scenario}" if twin else scenario


def _word(value: Any) -> str:
    return str(value).strip().casefold()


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
        view = view_named(name.casefold())
        parts = [view.words or f"the function {name}"]
        if usual := view.by_default(keys):
            parts.append(usual)
        for key in (key for key in keys if key not in ("name", "label")):
            told = f"told the true {key.replace('_', ' ')} in advance"
            parts.append(told if is_told(record, label, key) else f"{key} = {as_text(keys[key])}")
        texts.append(f"{label} ({'; '.join(parts)})")
    return texts


def sources(record: Record) -> str:
    """A sentence on where the built-in methods come from."""
    labels = defaultdict[str, list[str]](list)
    for label, keys in _method_keys(record).items():
        if source := view_named(_word(keys.get("name", ""))).source:
            labels[source].append(label)
    clauses = [f"{in_words(own)} {'are' if own[1:] else 'is'} based on {source}" for source, own in labels.items()]
    return f"Here {'; '.join(clauses)}." if clauses else ""


def data_sets(results: Results) -> str:
    """How many a scenario has. A run to a precision, or a partial one, has a range."""
    distinct = sorted(
        {row.replicates for e in results.entries for row in e.rows.values() if row.target == "status"}
    ) or [0]
    most = counted(distinct[-1], "data set")
    return f"{distinct[0]:,} to {most}" if len(distinct) > 1 else most


def _estimands(results: Results) -> list[str]:
    rows = [(entry, row) for entry in results.entries for row in entry.rows.values()]
    tests = in_words(row.target for _, row in rows if row.alpha is not None)
    true = in_words(row.target for _, row in rows if row.measure == "bias")
    picked = in_words(row.target.replace("_", " ") for _, row in rows if row.measure == "recovery")
    given = any(entry.recoveries(row.target) for entry, row in rows if row.measure == "bias")
    sentences = [
        f"The tests are of {tests}." if tests else "",
        f"The parameters with a true value are {true}." if true else "",
        f"The methods are also judged on picking the true {picked}." if picked else "",
        "Estimates that depend on that pick count only where it is right." if given else "",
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
    definitions = [text for name, text in _MEASURES.items() if name in measured]
    if measured & {"power", "type1_error"}:
        definitions.append(f"Tests are at alpha = {in_words(f'{alpha:g}' for alpha in record.alpha)}.")
    shared = ["All of them fit the same data sets."] if len(record.scenarios[0].methods) > 1 else []
    return {
        "Aims": [f"{aim}, which differ in {in_words(map(as_label, varied))}." if varied else f"{aim}."],
        "Data": [*data(record), f"Each scenario had {size}{stop}, from seed {record.seed}."],
        "Estimands": _estimands(results),
        "Methods": [*methods(record), *shared],
        "Measures": [" ".join([*definitions, "Each figure comes with its Monte Carlo standard error."])],
    }
