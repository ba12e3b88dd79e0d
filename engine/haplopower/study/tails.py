"""Running tilted null replicates where the plain ones are too few for alpha."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from haplopower.study.cell import Cell
from haplopower.study.chunk_files import CONFIRMATION, REPLICATES
from haplopower.study.focus import Focus, tests_with
from haplopower.study.plan import Plan
from haplopower.study.record import MethodRecord, ScenarioRecord, cell_name
from haplopower.study.rows import is_null, is_null_in_twin
from haplopower.study.runner import Runner
from haplopower.study.store import Store
from haplopower.study.true_level import nulls_for_a_cut_off
from haplopower.study.weighted import FEWEST_EFFECTIVE, Tails, are_too_few

_AMPLE = 100  # effective rejections, which give an error of 10%
_MOST_TIMES, _FEWEST, _MOST = 16, 500, 200_000  # replicates: times the study's, and in all


def checking_store(store: Store) -> Store:
    """That of the null replicates which check the levels of `store`'s study."""
    (store.folder / CONFIRMATION / REPLICATES).mkdir(parents=True, exist_ok=True)
    return Store(store.folder / CONFIRMATION, store.record)


def _counts(replicates: int, alpha: float) -> Iterator[int]:
    """They do not grow beyond the plain replicates that would place a cut-off."""
    count = min(max(replicates, _FEWEST), _MOST)
    most = max(count, min(_MOST_TIMES * count, _MOST, nulls_for_a_cut_off(alpha)))
    while count < most:
        yield count
        count *= 2
    yield most


def _leading_nulls(store: Store, scenario: ScenarioRecord, method: MethodRecord) -> list[str]:
    record = store.record
    outputs, cell = record.outputs[method.outputs], Cell(store, scenario.null_key, method.key)
    tests = Focus.of(record).leading(tests_with(outputs, cell.tests)) or cell.tests
    holds = is_null_in_twin if scenario.twin_key else is_null
    return [test for test in tests if test in cell.tests and holds(test, scenario, outputs)]


def run_tails(plan: Plan, store: Store, runner: Runner, places: Iterable[tuple[ScenarioRecord, MethodRecord]]) -> None:
    """Their number doubles until the first leading test is known well enough. The steps are fixed in advance."""
    record, wanted = store.record, dict[tuple[str, str], tuple[str, list[float]]]()
    for scenario, method in places:
        if method.tilted and (method.tilted, method.key) not in wanted:
            plain = record.count(scenario.null_key, method.key)
            alphas = [alpha for alpha in record.alpha if are_too_few(plain, alpha)]
            if alphas and (tests := _leading_nulls(store, scenario, method)):
                wanted[method.tilted, method.key] = tests[0], alphas
    if not wanted:
        return
    tilted = checking_store(store)
    counts = list(_counts(record.replicates, min(record.alpha)))
    for count in counts:
        record.counts |= {cell_name(*keys): count for keys in wanted}
        designs = {}
        for key in dict.fromkeys(design for design, _ in wanted):
            analyses = {own: analysis for own, analysis in plan.tilted[key].analyses.items() if (key, own) in wanted}
            designs[key] = replace(plan.tilted[key], analyses=analyses)
        runner.fill(replace(plan, designs=designs), tilted, "tilted nulls for a small alpha")
        for keys, (test, alphas) in list(wanted.items()):
            hopeless = FEWEST_EFFECTIVE * count / counts[-1]
            if not any(hopeless <= own < _AMPLE for own in map(Tails(Cell(tilted, *keys)).of(test).rejections, alphas)):
                del wanted[keys]
        if not wanted:
            break
    store.save_record()
