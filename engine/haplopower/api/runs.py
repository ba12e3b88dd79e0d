"""Running a study, and opening its results folder."""

from pathlib import Path

import pyarrow as pa

from haplopower.api.arguments import SILENT, FilePath
from haplopower.api.solving import report_solution
from haplopower.methods.plugin import Plugins, load_plugins
from haplopower.reporting.notebook import shown_in_notebooks
from haplopower.reporting.results import Results
from haplopower.study.file import StudyLike, read_study
from haplopower.study.listener import Listener
from haplopower.study.plan import plan_study
from haplopower.study.precision import complete
from haplopower.study.replicates import labelled_replicates
from haplopower.study.runner import open_runner
from haplopower.study.solve import MARK
from haplopower.study.store import Store, open_store, prepare_store
from haplopower.study.summary import summarise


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
    listener: Listener = SILENT,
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
        complete(plan, store, runner)
        return _summarise_and_report(store, report, listener)


@shown_in_notebooks
def report(folder: FilePath, *, listener: Listener = SILENT) -> pa.Table:
    """Write a results folder's summary, figures and report.html again from its replicates. Return the summary."""
    if Path(folder, MARK).exists():
        return report_solution(Path(folder), listener)
    with open_store(Path(folder)) as store:
        return _summarise_and_report(store, True, listener)


@shown_in_notebooks
def read_replicates(folder: FilePath, target: str | None = None) -> pa.Table:
    """Each replicate's results in a folder, or those for one `target`, by `scenario`, `method` and `twin`."""
    with open_store(Path(folder)) as store:
        return labelled_replicates(store, target)
