"""A checked study: what to simulate and fit, under which keys. Nothing here runs a replicate."""

import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from typing import Any

from haplopower.errors import InputError, listing, located
from haplopower.genetics.allele_names import split_region
from haplopower.genetics.data import Layout
from haplopower.methods.base import Method, Outputs, TestingMethod
from haplopower.methods.each_region import over_regions
from haplopower.methods.plugin_method import Plugin
from haplopower.methods.result_names import check_names
from haplopower.numerics.random import stream_key
from haplopower.settings import shown
from haplopower.simulation.scenario import Simulator
from haplopower.simulation.tails.tilt import REVISION, Tilt
from haplopower.study.entries import Entry, method_entries, model_functions
from haplopower.study.file import StudyFile, TopLevel
from haplopower.study.focus import require_test
from haplopower.study.record import FORMAT_VERSION, MethodRecord, Record, ScenarioRecord
from haplopower.study.scenarios import (
    Scenario,
    build_scenarios,
    require_active_keys,
    require_room_for_alleles,
    scenario_count,
    scenario_keys,
)
from haplopower.study.weighted import HIGHEST_ALPHA


@dataclass(frozen=True)
class Analysis:
    """A method as it runs on one design."""

    key: str
    name: str
    stream: int
    method: Method
    statuses: tuple[str, ...]
    takes_carriers: bool


@dataclass(frozen=True)
class Design:
    """A scenario or a null twin, however many scenarios share it, with every method that meets its data."""

    key: str
    stream: int
    simulator: Simulator
    analyses: dict[str, Analysis] = field(default_factory=dict)
    tilt: Tilt | None = None  # if its replicates are tilted ones of a null design


@dataclass(frozen=True)
class Plan:
    record: Record
    designs: dict[str, Design]
    precision: float | None
    tilted: dict[str, Design]  # run only where the plain replicates are too few


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in ("haplopower", "numba", "numpy")}


def _store_key(revision: Any, content: Any) -> str:
    """Unlike a stream, a key in the store depends on the revision, so that results of two revisions never mix."""
    return f"{stream_key(revision, content):016x}"


def _with_truth(method: Method, simulator: Simulator) -> Method:
    """Put the scenario's own value into each option that is set to "true"."""
    asked = [option for option, value in method if isinstance(value, str) and value.casefold() == "true"]
    for option in asked:
        if members := simulator.truth.classes.get(option):
            raise InputError(
                f'{option} = "true" must stand for one haplotype, and the trait\'s is a class of {len(members):,}: '
                f"{listing(members, 5)}. Name one, leave the option out, or merge them into one allele in [population]."
            )
        if option not in simulator.truth.choices:
            raise InputError(f'{option} = "true", but the trait has no {option}. Give one in [trait].')
    return method.model_copy(update={option: simulator.truth.choices[option] for option in asked})


def _check_haplotypes(method: Method, simulator: Simulator) -> None:
    for option, name, usual in method.named_haplotypes():
        with located(f"{option} = {shown(name)}"):
            regions = [region.name for region in simulator.layout.regions]
            is_clear = usual == 0 or split_region(name, regions)[0] is not None
            simulator.require_haplotype(name if is_clear else f"{regions[usual]}:{name}")


def _check_floors(outputs: Outputs, alpha: float) -> None:
    for name, test in outputs.tests.items():
        if alpha < test.floor:
            raise InputError(
                f"alpha = {alpha:g} is below {test.floor:.3g}, the smallest p-value that its {name} test can give. "
                "Raise alpha, or the method's number of draws."
            )


class _Planner:
    def __init__(self, top: TopLevel, entries: list[Entry]) -> None:
        self.top, self.entries = top, entries
        self.designs: dict[str, Design] = {}
        self.tilted: dict[str, Design] = {}
        self.outputs: dict[str, tuple[int, Outputs]] = {}  # the distinct ones with their positions, by repr
        self._checked: dict[tuple[str, Layout], tuple[int, Outputs]] = {}

    def _declared(self, key: str, method: Method, layout: Layout) -> tuple[int, Outputs]:
        """The method's outputs, with their position. Most of a grid's scenarios share a layout with others."""
        if (key, layout) not in self._checked:
            outputs = method.outputs(layout)
            check_names(method, layout)
            self._checked[key, layout] = self.outputs.setdefault(repr(outputs), (len(self.outputs), outputs))
        return self._checked[key, layout]

    def design(self, simulator: Simulator) -> Design:
        stream = stream_key(self.top.seed, simulator.identity)
        key = _store_key(simulator.revisions, stream)
        return self.designs.setdefault(key, Design(key, stream, simulator))

    def _tilt(self, null: Design, key: str, method: Method, outputs: Outputs, true: str) -> tuple[str, str]:
        """The key of the tilted design, or why there is none. `true` is the scenario's interaction."""
        if min(self.top.alpha) > HIGHEST_ALPHA or null.simulator.effect.has_effect:
            return "", ""
        layout = null.simulator.layout
        if (scope := method.for_layout(layout).scope(layout)) is None:
            return "", "its tests are not of a genetic effect"
        if any(test.floor or test.shared_null for test in outputs.tests.values()):
            return "", "its null distribution is resampled"
        interaction = outputs.interaction
        if interaction is None:  # a user's method may well test the true one
            interaction = true if true in layout.covariates else ""
        is_valid = isinstance(method, TestingMethod) and not method.is_classical
        tilt = Tilt(null.simulator, null.key, scope, interaction, min(self.top.alpha), heeds_outliers=not is_valid)
        if tilt.obstacle:
            return "", tilt.obstacle
        stream = stream_key(null.stream, tilt.identity)
        name = _store_key([null.simulator.revisions, REVISION], stream)
        design = self.tilted.setdefault(name, Design(name, stream, null.simulator, tilt=tilt))
        design.analyses[key] = replace(null.analyses[key], stream=stream_key(null.analyses[key].stream, tilt.identity))
        return name, ""

    def add(self, scenario: Scenario) -> ScenarioRecord:
        simulator = scenario.simulator
        twin = simulator.null_twin() if self.top.check_null else None
        designs = [self.design(each) for each in (simulator, twin) if each is not None]
        methods, causes = [], simulator.causes()
        for entry in self.entries:
            with located(f"method {shown(entry.full_label)} in {scenario.place}"):
                method = _with_truth(entry.method, simulator)
                content = (entry.name, method.model_dump(exclude_defaults=True))
                method.require_outcome(simulator.layout)
                if not method.takes_carriers:
                    require_room_for_alleles(simulator)
                own, method = method, over_regions(method, simulator.layout)
                key = _store_key(method.full_revision, content)
                position, outputs = self._declared(key, method, simulator.layout)
                _check_haplotypes(own, simulator)
                _check_floors(outputs, min(self.top.alpha))
            statuses = outputs.statuses + outputs.failures
            for design in designs:
                stream = stream_key(design.stream, content)
                design.analyses[key] = Analysis(key, entry.name, stream, method, statuses, own.takes_carriers)
            blind_spots = tuple(method.blind_spots(simulator.layout, causes))
            tilted = self._tilt(designs[-1], key, own, outputs, simulator.truth.interaction)
            methods.append(
                MethodRecord(entry.label, key, position, method.full_revision, entry.point, blind_spots, *tilted)
            )
        twin_key, twin_nulls = (designs[1].key, twin.truth.nulls) if twin else (None, ())
        return ScenarioRecord(
            values=scenario.values,
            implications=scenario.implications(),
            key=designs[0].key,
            truth=simulator.truth,
            covariates=simulator.layout.covariates,
            twin_key=twin_key,
            twin_nulls=twin_nulls,
            methods=methods,
            revisions=simulator.revisions,
            design_cautions=tuple(simulator.cautions()),
        )


def plan_study(
    source: StudyFile,
    plugins: Sequence[dict[str, Plugin]] = (),
    is_part: bool = False,
    progress: Callable[[float], None] = lambda share: None,
) -> Plan:
    """`is_part`: it has only some of the scenarios of a study that has been checked."""
    with located(source.place):
        top = TopLevel.parse(source.keys)
        models = model_functions(top, plugins)
        replicates, planner = top.count, _Planner(top, method_entries(top, plugins, models))
        scenarios, count = [], scenario_count(top)
        for scenario in build_scenarios(top, source.folder, models):
            scenarios.append(planner.add(scenario))
            progress(len(scenarios) / count)
        if not is_part:
            require_active_keys(top, scenario_keys(top, models))
    record = Record(
        format_version=FORMAT_VERSION,
        versions=_versions(),
        name=source.name,
        title=top.title or source.name,
        seed=top.seed,
        replicates=replicates,
        counts={},
        alpha=list(dict.fromkeys(top.alpha)),
        study=source.keys,
        outputs=[outputs for _, outputs in planner.outputs.values()],
        scenarios=scenarios,
    )
    with located(source.place):
        require_test(record)
    return Plan(record, planner.designs, top.precision, planner.tilted)
