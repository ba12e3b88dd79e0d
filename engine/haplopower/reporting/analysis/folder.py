"""The output folder of an analysis: its record, tidy tables, figures and report."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from haplopower.analysis.fitting import by_evidence, overall_p
from haplopower.analysis.pilot import pilot_record
from haplopower.analysis.regions import chromosomes_of
from haplopower.analysis.request import Request
from haplopower.analysis.run import Analysis, run_analysis
from haplopower.errors import InputError
from haplopower.files.looks import looks_like_ours
from haplopower.files.ownership import Output
from haplopower.files.tables import write_csv
from haplopower.genetics.two_locus import pairwise_ld
from haplopower.pages.page import Picture, Section, write_page
from haplopower.reporting.analysis import sections
from haplopower.reporting.analysis.tidy import tidy_tables
from haplopower.reporting.analysis.view import view_of
from haplopower.study.listener import Listener
from haplopower.study.pilot import ANALYSIS, ANALYSIS_FORMAT, read_analysis

_MOST_IN_FULL = 20  # regions with a section of their own
_MOST_IN_TRIANGLE = 250  # SNPs


def _output(folder: Path) -> Output:
    """The tables' names depend on the method, so the whole folder is the analysis's, and any other file is refused."""

    @cache
    def listed() -> list[str]:
        try:
            return [ANALYSIS, *read_analysis(folder)["files"]]
        except (InputError, OSError, RecursionError, TypeError):
            return []

    def recognises(path: Path) -> bool:
        is_listed = path.relative_to(folder).as_posix() in listed()
        return is_listed and (path.suffix in (".csv", ".json") or looks_like_ours(path))

    return Output(folder, ["*", "figures/*"], recognises)


def _triangle_snps(analysis: Analysis) -> list[int]:
    """The SNPs of the named regions, or of the chromosome with the best block; of many, those around that one."""
    best = analysis.regions[by_evidence(analysis.fits)[0]["regions"][0]]
    numbers = [number for name, own in analysis.regions.items() if name in analysis.ld for number in own]
    if analysis.request.blocks:
        numbers = next(own for own in chromosomes_of(analysis.genotypes).values() if best[0] in own)
    middle = numbers.index(best[0]) + len(best) // 2 if best[0] in numbers else 0
    start = max(0, min(middle - _MOST_IN_TRIANGLE // 2, len(numbers) - _MOST_IN_TRIANGLE))
    return numbers[start : start + _MOST_IN_TRIANGLE]


def _overview(analysis: Analysis, folder: Path) -> Iterator[Picture]:
    from haplopower.reporting.analysis import figures  # matplotlib is slow to import

    p, q = (np.array(list(map(field, analysis.fits)), float) for field in (overall_p, sections.overall_q))
    if np.count_nonzero(~np.isnan(p)) >= 5:
        yield figures.draw_scan(folder / "scan.png", p, q)
    numbers, outlines = _triangle_snps(analysis), {}
    if len(numbers) > 1:
        for name, own in analysis.regions.items():
            if analysis.request.blocks and own[0] in numbers and own[-1] in numbers:
                outlines[name] = numbers.index(own[0]), numbers.index(own[-1])
            for start in () if analysis.request.blocks else range(len(numbers)):
                if numbers[start : start + len(own)] == own:
                    outlines[name] = start, start + len(own) - 1
        markers = [analysis.genotypes.read(number) for number in numbers]
        calls = np.ascontiguousarray(np.stack([marker.calls for marker in markers])[None, :, :, analysis.people.usable])
        ld = pairwise_ld(calls, all(marker.phased for marker in markers))[:, 0]
        yield figures.draw_ld(folder / "ld.png", [analysis.genotypes.names[n] for n in numbers], ld, outlines)


def _sections(analysis: Analysis, folder: Path) -> Iterator[Section]:
    fits, view = analysis.fits, view_of(analysis.fits[0]["method"])
    shown = fits if len(fits) <= _MOST_IN_FULL else by_evidence(fits)[:_MOST_IN_FULL]
    yield sections.answer_section(analysis, len(shown))
    yield sections.data_section(analysis)
    yield Section("Overview", pictures=list(_overview(analysis, folder)))
    for number, fit in enumerate(shown, 1):
        yield replace(sections.fit_section(analysis, fit), pictures=view.pictures(fit, folder / f"fit{number}"))


def _write_report(analysis: Analysis, record: dict[str, Any], draft: Path) -> None:
    usual = asdict(Request("", ""))
    asked = {key: value for key, value in record["request"].items() if value != usual.get(key) and value}
    closing = Section(
        "Request",
        [f"Run with haplopower {record['versions']['haplopower']}."],
        verbatim=json.dumps(asked, indent=2, ensure_ascii=False),
    )
    title = f"{analysis.fits[0]['method']} on {analysis.request.path.name}"
    write_page(draft / "report.html", title, [*_sections(analysis, draft / "figures"), closing])


def _write(analysis: Analysis, folder: Path) -> None:
    """If drawing is stopped, an earlier report stays with all its files. Without one, the tables are worth keeping."""
    record: dict[str, Any] = {
        "format_version": ANALYSIS_FORMAT,
        "versions": {name: version(name) for name in ("haplopower", "numba", "numpy")},
        "request": json.loads(json.dumps(asdict(analysis.request), default=str)),
    }
    stop = None
    with _output(folder).replacing() as draft:
        for name, table in tidy_tables(analysis):
            write_csv(draft / f"{name}.csv", table)
        try:
            _write_report(analysis, record, draft)
        except BaseException as error:
            if (folder / "report.html").exists():
                raise
            stop = error
        files = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("[!.]*") if path.is_file())
        record |= {"files": files, "pilot": pilot_record(analysis), "fits": analysis.fits}
        (draft / ANALYSIS).write_bytes(json.dumps(record, allow_nan=False).encode())
    if stop is not None:
        raise stop


def analyze_into(request: Request, folder: Path | None, listener: Listener) -> Analysis:
    """Run the analysis and, given a folder, write it there."""
    if folder is not None:
        _output(folder).require_replaceable()
    analysis = run_analysis(request, listener)
    if folder is not None:
        _write(analysis, folder)
    return analysis
