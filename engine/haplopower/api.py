"""The public functions, one for each command.

A study is the path of a study file, the name of a bundled study, or a dict with the file's keys. Bad input raises
`InputError` before any work starts.
"""

import shutil
from os import PathLike
from pathlib import Path

import joblib
import pyarrow as pa

from haplopower.errors import InputError, suggestion
from haplopower.files.export import people_table
from haplopower.files.tables import write_csv
from haplopower.reporting.papers.comparison import PAPERS, reproduce_paper
from haplopower.reporting.results import Results
from haplopower.study.file import StudyLike, bundled_studies, read_study
from haplopower.study.new import copy_study
from haplopower.study.plan import plan_study
from haplopower.study.runner import Progress, run_designs
from haplopower.study.store import Store, open_store, prepare_store, read_record
from haplopower.study.summary import scenario_columns, summarise, value_column

FilePath = str | PathLike[str]


def list_studies() -> pa.Table:
    """The bundled studies' names and titles. The package offers it as `haplopower.list`."""
    names = list(bundled_studies())
    return pa.table({"name": names, "title": [read_study(path).keys["title"] for path in bundled_studies().values()]})


def new(name: FilePath, source: FilePath = "demo") -> Path:
    """Write `name`.toml as a copy of the study `source`, and return its path. No file is overwritten."""
    path = Path(name if str(name).lower().endswith(".toml") else f"{name}.toml")
    copy_study(source, path)
    return path


def check(study: StudyLike) -> pa.Table:
    """Check a study without running it. Return a row for each scenario, with its varied keys and what they imply."""
    record = plan_study(study).record
    columns = scenario_columns(record, range(len(record.scenarios)))
    for name in dict.fromkeys(name for scenario in record.scenarios for name in scenario.implications):
        columns.setdefault(name, value_column([scenario.implications.get(name) for scenario in record.scenarios]))
    return pa.table(columns)


def _summarise_and_report(store: Store, figures: bool) -> pa.Table:
    summary = summarise(store)
    if figures or (store.folder / "figures").exists():
        from haplopower.reporting.figures import clear_figures  # matplotlib is slow to import
        from haplopower.reporting.report import write_report

        clear_figures(store.folder / "figures")
        if figures:
            write_report(Results(store.record, summary), store.folder, store.complete)
    return summary.replace_schema_metadata({"folder": str(store.folder), "complete": str(store.complete).lower()})


def run(
    study: StudyLike,
    out: FilePath | None = None,
    *,
    replicates: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    report: bool = True,
    progress: Progress | None = None,
) -> pa.Table:
    """Run a study into the folder `out` (by default results/<study>), and return its summary.

    Replicates that the folder already holds are not run again. `jobs` defaults to all cores, and never changes a
    result. `report=False` leaves out the figures and report.html. The table's metadata has the `folder`.
    """
    if jobs is not None and not 1 <= jobs <= 1024:
        raise InputError(f"jobs = {jobs}: give a number from 1 to 1024, or leave it out to use all cores.")
    plan = plan_study(study, replicates=replicates, seed=seed)
    with prepare_store(Path("results", plan.record.name) if out is None else Path(out), plan.record) as store:
        run_designs(plan.designs.values(), store, jobs or joblib.cpu_count(), progress or Progress())
        return _summarise_and_report(store, report)


def report(folder: FilePath) -> pa.Table:
    """Write a results folder's summary, figures and report.html again from its replicates. Return the summary."""
    with open_store(Path(folder)) as store:
        return _summarise_and_report(store, figures=True)


def simulate(
    study: StudyLike, scenario: int = 0, replicate: int = 0, out: FilePath | None = None, *, seed: int | None = None
) -> pa.Table:
    """The very data set that a run fits as this replicate of this scenario. With `out`, also write it as CSV."""
    plan = plan_study(study, seed=seed)
    if not 0 <= scenario < len(plan.record.scenarios):
        raise InputError(f"there is no scenario {scenario}: they count from 0 to {len(plan.record.scenarios) - 1}.")
    if not 0 <= replicate < 2**62:
        raise InputError(f"there is no replicate {replicate}: they count from 0.")
    if out is not None and Path(out).suffix.lower() != ".csv":
        raise InputError(f"{out}: the data set is written as CSV, so give a name that ends in .csv.")
    design = plan.designs[plan.record.scenarios[scenario].key]
    table = people_table(design.simulator.draw(design.stream, replicate, 1))
    if out is not None:
        Path(out).parent.mkdir(parents=True, exist_ok=True)
        write_csv(Path(out), table)
    return table


def reproduce(
    paper: str | None = None,
    out: FilePath = "results/papers",
    *,
    replicates: int | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> pa.Table:
    """Regenerate a paper's tables and figures, or every paper's, into `out`/<paper>.

    Return each printed value beside ours. `replicates` replaces the bundled studies' own, for a quick look.
    """
    if paper is not None and paper.lower() not in PAPERS:
        raise InputError(f"there is no paper {paper}. {suggestion(paper, PAPERS)}")

    def compared(name: str) -> pa.Table:
        folder = Path(out, name)
        if any(folder.glob("[!.]*")) and not any((folder / own).is_dir() for own in ("runs", "summaries")):
            raise InputError(f"{folder} holds files that reproduce did not write. Use another folder.")

        def run_bundled(study: str) -> Results:
            runs, path = folder / "runs" / study, bundled_studies()[study]
            summary = run(path, runs, replicates=replicates, jobs=jobs, report=False, progress=progress)
            (folder / "summaries").mkdir(exist_ok=True)
            shutil.copyfile(runs / "summary.csv", folder / "summaries" / f"{study}.csv")
            return Results(read_record(runs), summary)

        return reproduce_paper(name, run_bundled, folder)

    names = PAPERS if paper is None else [paper.lower()]
    return pa.concat_tables(map(compared, names), promote_options="permissive")
