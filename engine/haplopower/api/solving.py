"""Solving a study for a sample size or an effect."""

from pathlib import Path

import pyarrow as pa

from haplopower.api.arguments import SILENT, FilePath
from haplopower.errors import InputError
from haplopower.methods.plugin import Plugins, load_plugins
from haplopower.reporting.notebook import shown_in_notebooks
from haplopower.reporting.solution import SOLUTION_FILES, write_solution
from haplopower.study.file import StudyLike, read_study
from haplopower.study.listener import Listener
from haplopower.study.runner import open_runner
from haplopower.study.solve import MARK, Solver
from haplopower.study.store import locked, require_own_or_empty


@shown_in_notebooks
def solve(
    study: StudyLike,
    key: str,
    power: float = 0.8,
    out: FilePath | None = None,
    *,
    test: str | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    plugins: Plugins = (),
    listener: Listener = SILENT,
) -> pa.Table:
    """Find the value of `key`, a sample size or an effect, at which `test` has this power in each scenario and method.

    Write solution.csv, a figure and report.html into `out` (by default results/<study>-<key>), and return the table.
    The other arguments are those of `run`.
    """
    source = read_study(study).overridden(replicates, seed)
    solver = Solver(source, key.strip().lower(), power, test or "association", load_plugins(plugins))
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


def report_solution(folder: Path, listener: Listener) -> pa.Table:
    raise InputError(
        f"{folder} was written by solve. Give that solve command again: it redraws the report from the stored "
        "replicates, and runs none of them twice."
    )
