"""Tables of text and pages made of them, which the terminal and the HTML report both show."""

import base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from haplopower.files.tables import write_atomically
from haplopower.settings import shown


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Picture:
    path: Path  # a PNG
    caption: str


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    tables: list[TextTable] = field(default_factory=list)
    verbatim: str = ""


def as_text(value: Any) -> str:
    """A key's value or an implication, for a table or a label."""
    if isinstance(value, dict):
        return ", ".join(f"{key}: {as_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return f"[{', '.join(map(as_text, value))}]"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else value if isinstance(value, str) else shown(value)


def write_page(path: Path, title: str, sections: list[Section]) -> None:
    """One HTML file that needs no other."""
    from jinja2 import Environment, PackageLoader

    templates = Environment(loader=PackageLoader("haplopower.reporting", "."), autoescape=True, trim_blocks=True)
    templates.filters["embedded"] = lambda png: base64.b64encode(png.read_bytes()).decode()
    write_atomically(path, templates.get_template("page.html").render(title=title, sections=sections).encode())
