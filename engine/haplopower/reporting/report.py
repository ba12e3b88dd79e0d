"""The report of a study."""

import json
from pathlib import Path

from haplopower.reporting import tables
from haplopower.reporting.figures import draw_figures
from haplopower.reporting.page import Picture, Section, write_page
from haplopower.reporting.results import Results


def write_report(results: Results, folder: Path) -> None:
    complete = results.summary.complete
    record, drawn = results.record, draw_figures(results, folder / "figures")

    def pictures(*names: str) -> list[Picture]:
        return [picture for name in names for picture in drawn.get(name, [])]

    tests = [tables.test_table(results, name) for name in tables.test_names(results)]
    parameters = [tables.parameter_table(results, name) for name in tables.parameter_names(results)]
    size = f"{len(record.scenarios):,} scenario(s) of {record.replicates:,} replicates, from seed {record.seed}."
    versions = ", ".join(f"{name} {number}" for name, number in record.versions.items())
    sections = [
        Section(
            "Power",
            [size] if complete else [tables.PARTIAL, size],
            pictures("power", "type1_error"),
            [*tests[:1], tables.difference_table(results)],
        ),
        Section("Other tests", [], pictures("power_other_tests", "type1_error_other_tests"), tests[1:]),
        Section("Findings", [], pictures("recovery"), [tables.score_table(results)]),
        Section("Estimates", [], pictures("bias", "coverage"), parameters),
        Section(
            "Fits",
            ["No replicate is redrawn or dropped.", *tables.failure_warnings(results)],
            [],
            [tables.status_table(results), tables.timing_table(results)],
        ),
        Section(
            "Design", [f"Run with {versions}."], [], tables.design_tables(record), json.dumps(record.study, indent=2)
        ),
    ]
    shown = [s for s in sections if s.paragraphs or s.pictures or any(table.rows for table in s.tables)]
    write_page(folder / "report.html", record.title + ("" if complete else " (partial)"), shown)
