"""The output folder of an analysis: its record, tidy tables, figures and report."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from haplopower.analysis.fitting import by_evidence, overall_p
from haplopower.analysis.pilot import pilot_record
from haplopower.analysis.quality import pairwise_ld
from haplopower.analysis.regions import chromosomes_of
from haplopower.analysis.request import Request
from haplopower.analysis.run import Analysis, run_analysis
from haplopower.errors import InputError
from haplopower.files.tables import write_atomically, write_csv
from haplopower.reporting.analysis import sections
from haplopower.reporting.analysis.tidy import tidy_tables
from haplopower.reporting.analysis.view import view_of
from haplopower.reporting.page import Picture, Section, write_page
from haplopower.study.listener import Listener
from haplopower.study.pilot import ANALYSIS, ANALYSIS_FORMAT, read_analysis

_MOST_IN_FULL = 20  # regions with a section of their own
_MOST_IN_TRIANGLE = 250  # SNPs


def _earlier_files(folder: Path) -> list[Path]:
    """What an earlier analysis wrote here, which this one replaces. A folder with anything else is refused."""
    names = read_analysis(folder)["files"] if (folder / ANALYSIS).exists() else []
    own = [path for pattern in ("*", "figures/*") for path in folder.glob(pattern) if not path.name.startswith(".")]
    known = {*names, ANALYSIS, "figures"} if names else set()
    others = [path for path in own if path.relative_to(folder).as_posix() not in known]
    if others or folder.is_file():
        raise InputError(f"{(others or [folder])[0]} was not written by analyze. Give --out a new or empty folder.")
    return [path for path in own if path.is_file()]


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
        calls = np.stack([analysis.genotypes.read(number).calls for number in numbers])
        ld = pairwise_ld(np.ascontiguousarray(calls[:, :, analysis.people.usable]))
        yield figures.draw_ld(folder / "ld.png", [analysis.genotypes.names[n] for n in numbers], ld, outlines)


def _sections(analysis: Analysis, folder: Path) -> Iterator[Section]:
    fits, view = analysis.fits, view_of(analysis.fits[0]["method"])
    shown = fits if len(fits) <= _MOST_IN_FULL else by_evidence(fits)[:_MOST_IN_FULL]
    yield sections.answer_section(analysis, len(shown))
    yield sections.data_section(analysis)
    yield Section("Overview", pictures=list(_overview(analysis, folder)))
    for number, fit in enumerate(shown, 1):
        yield replace(sections.fit_section(analysis, fit), pictures=view.pictures(fit, folder / f"fit{number}"))


def _write(analysis: Analysis, folder: Path) -> None:
    pilot = pilot_record(analysis)
    for stale in _earlier_files(folder):
        stale.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    request = json.loads(json.dumps(asdict(analysis.request), default=str))
    usual = asdict(Request("", ""))
    versions = {name: version(name) for name in ("haplopower", "numba", "numpy")}
    try:
        for name, table in tidy_tables(analysis):
            write_csv(folder / f"{name}.csv", table)
        asked = json.dumps(
            {key: value for key, value in request.items() if value != usual.get(key) and value},
            indent=2,
            ensure_ascii=False,
        )
        closing = Section("Request", [f"Run with haplopower {versions['haplopower']}."], verbatim=asked)
        title = f"{analysis.fits[0]['method']} on {analysis.request.path.name}"
        write_page(folder / "report.html", title, [*_sections(analysis, folder / "figures"), closing])
    finally:  # so that a folder left unfinished is still known as ours
        files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*") if path.is_file())
        record = {"format_version": ANALYSIS_FORMAT, "versions": versions, "request": request, "files": files}
        record |= {"pilot": pilot, "fits": analysis.fits}
        write_atomically(folder / ANALYSIS, json.dumps(record, allow_nan=False).encode())


def analyze_into(request: Request, folder: Path | None, listener: Listener) -> Analysis:
    """Run the analysis and, given a folder, write it there."""
    if folder is not None:
        _earlier_files(folder)
    analysis = run_analysis(request, listener)
    if folder is not None:
        _write(analysis, folder)
    return analysis
