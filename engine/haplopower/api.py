"""The public functions: one for each command, and two for looking into a run.

A study is the path of a study file, the name of a bundled study, or a dict with the file's keys. Bad input raises
`InputError` before any work starts.
"""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from haplopower.analysis.request import Request
from haplopower.errors import InputError, suggestion
from haplopower.files.export import people_table, write_data_set
from haplopower.files.tables import write_csv
from haplopower.methods.plugin import Plugins, load_plugins
from haplopower.methods.plugin_method import DataSet, Function
from haplopower.reporting.analysis.folder import analyze_into
from haplopower.reporting.analysis.tidy import results_table
from haplopower.reporting.notebook import shown_in_notebooks
from haplopower.reporting.papers.comparison import PAPERS, reproduce_paper
from haplopower.reporting.papers.overview import require_own_page, write_overview
from haplopower.reporting.results import Results
from haplopower.reporting.solution import SOLUTION_FILES, write_solution
from haplopower.study.file import StudyLike, bundled_studies, read_study
from haplopower.study.listener import Listener
from haplopower.study.new import start_study
from haplopower.study.plan import Design, Plan, plan_study
from haplopower.study.precision import run_to_precision
from haplopower.study.replicates import labelled_replicates
from haplopower.study.runner import open_runner
from haplopower.study.solve import MARK, Solver
from haplopower.study.store import Store, locked, open_store, prepare_store, require_own_or_empty
from haplopower.study.summary import scenario_columns, summarise, value_column

FilePath = str | PathLike[str]
_SILENT = Listener()


@shown_in_notebooks
def list_studies() -> pa.Table:
    """The bundled studies' names and titles. The package offers it as `haplopower.list`."""
    names = list(bundled_studies())
    return pa.table({"name": names, "title": [read_study(path).keys["title"] for path in bundled_studies().values()]})


def new(
    name: FilePath,
    source: FilePath = "demo",
    *,
    prevalence: float | None = None,
    region: str | None = None,
    listener: Listener = _SILENT,
) -> Path:
    """Write `name`.toml from `source`, a study or the folder of an analysis, and return its path. Never overwrite.

    `prevalence` is that of a case-control pilot's disease, which is otherwise taken to be rare. `region` is the
    pilot's region to plan for, in place of the best.
    """
    path = Path(name if str(name).lower().endswith(".toml") else f"{name}.toml")
    for caution in start_study(source, path, prevalence, region):
        listener.say(f"Warning: {caution}")
    return path


@shown_in_notebooks
def check(study: StudyLike, *, plugins: Plugins = ()) -> pa.Table:
    """Check a study without running it. Return a row for each scenario, with its varied keys and what they imply."""
    record = plan_study(read_study(study), load_plugins(plugins)).record
    columns = scenario_columns(record, range(len(record.scenarios)))
    for name in dict.fromkeys(name for scenario in record.scenarios for name in scenario.implications):
        columns.setdefault(name, value_column([scenario.implications.get(name) for scenario in record.scenarios]))
    return pa.table(columns)


def _summarise_and_report(store: Store, figures: bool, listener: Listener) -> pa.Table:
    summary = summarise(store)
    if figures or (store.folder / "figures").exists():
        from haplopower.reporting.figures import clear_figures  # matplotlib is slow to import
        from haplopower.reporting.report import write_report

        clear_figures(store.folder / "figures")
        if figures:
            write_report(Results(summary), store)
    listener.summarised(summary, store.folder)
    return summary.table.replace_schema_metadata(
        {"folder": str(store.folder), "complete": str(summary.complete).lower()}
    )


@shown_in_notebooks
def run(
    study: StudyLike,
    out: FilePath | None = None,
    *,
    replicates: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    plugins: Plugins = (),
    report: bool = True,
    listener: Listener = _SILENT,
) -> pa.Table:
    """Run a study into the folder `out` (by default results/<study>), and return its summary.

    Replicates that the folder already holds are not run again. `jobs` defaults to all cores; `scheduler` is the address
    of a Dask cluster to use instead. Neither changes a result. `plugins` are functions of one data set, files of
    them, or a dict of them by name. `report=False` leaves out the figures and report.html. The table's metadata has the
    `folder`.
    """
    plan = plan_study(read_study(study).overridden(replicates, seed), load_plugins(plugins))
    folder = Path("results", plan.record.name) if out is None else Path(out)
    with open_runner(plan, jobs, scheduler, listener) as runner, prepare_store(folder, plan.record) as store:
        if store.damaged:
            listener.say(f"{len(store.damaged)} stored chunk(s) were damaged, and are run again.")
        if plan.precision is None:
            runner.fill(plan, store)
        else:
            run_to_precision(plan, store, runner, plan.precision)
        return _summarise_and_report(store, report, listener)


@shown_in_notebooks
def report(folder: FilePath, *, listener: Listener = _SILENT) -> pa.Table:
    """Write a results folder's summary, figures and report.html again from its replicates. Return the summary."""
    if Path(folder, MARK).exists():
        raise InputError(
            f"{folder} was written by solve. Give that solve command again: it redraws the report from the stored "
            "replicates, and runs none of them twice."
        )
    with open_store(Path(folder)) as store:
        return _summarise_and_report(store, True, listener)


@shown_in_notebooks
def solve(
    study: StudyLike,
    key: str,
    power: float = 0.8,
    out: FilePath | None = None,
    *,
    test: str = "association",
    replicates: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    plugins: Plugins = (),
    listener: Listener = _SILENT,
) -> pa.Table:
    """Find the value of `key`, a sample size or an effect, at which `test` has this power in each scenario and method.

    Write solution.csv, a figure and report.html into `out` (by default results/<study>-<key>), and return the table.
    The other arguments are those of `run`.
    """
    source = read_study(study).overridden(replicates, seed)
    solver = Solver(source, key.strip().lower(), power, test, load_plugins(plugins))
    folder = Path("results", f"{source.name}-{solver.key}") if out is None else Path(out)
    require_own_or_empty(folder, own=(folder / MARK).exists())
    with open_runner(solver.start, jobs, scheduler, listener) as runner:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            (folder / MARK).touch()
            for stale in SOLUTION_FILES:
                (folder / stale).unlink(missing_ok=True)
            table = write_solution(solver, solver.solve(runner, folder), folder)
    return table.replace_schema_metadata({"folder": str(folder)})


def _design(plan: Plan, scenario: int, replicate: int, twin: bool = False) -> Design:
    if not 0 <= scenario < len(plan.record.scenarios):
        raise InputError(f"there is no scenario {scenario}: they count from 0 to {len(plan.record.scenarios) - 1}.")
    if not 0 <= replicate < 2**62:
        raise InputError(f"there is no replicate {replicate}: they count from 0.")
    own = plan.record.scenarios[scenario]
    if (key := own.twin_key if twin else own.key) is None:
        raise InputError("the study has no twins, since it sets check_null = false. Leave out one or the other.")
    return plan.designs[key]


@shown_in_notebooks
def simulate(
    study: StudyLike,
    scenario: int = 0,
    replicate: int = 0,
    out: FilePath | None = None,
    *,
    seed: int | None = None,
    plugins: Plugins = (),
) -> pa.Table:
    """The very data set that a run fits as this replicate of this scenario. With `out`, also write it there."""
    plan = plan_study(read_study(study).overridden(seed=seed), load_plugins(plugins))
    design = _design(plan, scenario, replicate)
    batch = design.simulator.draw(design.stream, replicate, 1)
    if out is not None:
        write_data_set(batch, Path(out))
    return people_table(batch)


def data_set(
    study: StudyLike,
    scenario: int = 0,
    replicate: int = 0,
    *,
    twin: bool = False,
    method: str | None = None,
    seed: int | None = None,
    plugins: Plugins = (),
) -> DataSet:
    """A replicate of a scenario, or of its null twin, as a function of your own gets it.

    With the label of a `method`, its `rng` draws what it did for that method in the run.
    """
    plan = plan_study(read_study(study).overridden(seed=seed), load_plugins(plugins))
    design = _design(plan, scenario, replicate, twin)
    streams = {own.label: design.analyses[own.key].stream for own in plan.record.scenarios[scenario].methods}
    if method is not None and method not in streams:
        raise InputError(f"the study has no method {method}. {suggestion(method, streams)}")
    batch = design.simulator.draw(design.stream, replicate, 1)
    return DataSet.of(batch, 0, design.stream if method is None else streams[method], replicate)


@shown_in_notebooks
def read_replicates(folder: FilePath, target: str | None = None) -> pa.Table:
    """Each replicate's results in a folder, or those for one `target`, by `scenario`, `method` and `twin`."""
    with open_store(Path(folder)) as store:
        return labelled_replicates(store, target)


@shown_in_notebooks
def analyze(
    file: FilePath, method: str | Function, trait: str | None = None, *, out: FilePath | None = None, **keys: Any
) -> pa.Table:
    """Apply a method to a genotype file. Return a row for each region and each of its tests and estimates.

    `keys` are the fields of `Request`, such as `regions={"gene": ["rs1", "rs2"]}`, `covariates` and `options`. The
    table's metadata has the whole `fits`, as JSON. `method` may also be a function of your own.
    """
    if not isinstance(method, str):
        name = getattr(method, "__name__", "function")
        method, keys = name, keys | {"plugins": {name: method}}
    fits = analyze_into(Request(file, method, trait, **keys), None if out is None else Path(out), _SILENT).fits
    return results_table(fits).replace_schema_metadata({"fits": json.dumps(fits)})


@shown_in_notebooks
def reproduce(
    paper: str | None = None,
    out: FilePath = "results/papers",
    *,
    replicates: int | None = None,
    jobs: int | None = None,
    listener: Listener = _SILENT,
) -> pa.Table:
    """Regenerate a paper's tables and figures, or every paper's, into `out`/<paper>, and sum up in `out`/index.html.

    Return each printed value beside ours. `replicates` replaces the bundled studies' own, for a quick look.
    """
    if paper is not None and paper.lower() not in PAPERS:
        raise InputError(f"there is no paper {paper}. {suggestion(paper, PAPERS)}")

    def compared(name: str) -> pa.Table:
        folder = Path(out, name)
        require_own_or_empty(folder, own=any((folder / own).is_dir() for own in ("runs", "summaries")))

        def run_bundled(study: str) -> Results:
            plan = plan_study(read_study(bundled_studies()[study]).overridden(replicates))
            runs = folder / "runs" / study
            with open_runner(plan, jobs, None, listener) as runner, prepare_store(runs, plan.record) as store:
                runner.fill(plan, store)
                summary = summarise(store)
            (folder / "summaries").mkdir(exist_ok=True)
            write_csv(folder / "summaries" / f"{study}.csv", summary.table)
            return Results(summary)

        return reproduce_paper(name, run_bundled, folder)

    names = list(PAPERS) if paper is None else [paper.lower()]
    require_own_page(Path(out))
    table = pa.concat_tables(map(compared, names), promote_options="permissive")
    write_overview(Path(out), names, replicates)
    return table
