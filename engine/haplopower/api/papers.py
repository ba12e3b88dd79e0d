"""Regenerating the papers."""

from pathlib import Path

import pyarrow as pa

from haplopower.api.arguments import SILENT, FilePath
from haplopower.errors import InputError, suggestion
from haplopower.files.tables import write_csv
from haplopower.reporting.notebook import shown_in_notebooks
from haplopower.reporting.papers.comparison import PAPERS, reproduce_paper
from haplopower.reporting.papers.overview import require_own_page, write_overview
from haplopower.reporting.results import Results
from haplopower.study.file import bundled_studies, read_study
from haplopower.study.listener import Listener
from haplopower.study.plan import plan_study
from haplopower.study.runner import open_runner
from haplopower.study.store import prepare_store, require_own_or_empty
from haplopower.study.summary import summarise


@shown_in_notebooks
def reproduce(
    paper: str | None = None,
    out: FilePath = "results/papers",
    *,
    replicates: int | None = None,
    jobs: int | None = None,
    listener: Listener = SILENT,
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
