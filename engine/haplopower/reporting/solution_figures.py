"""The figures of `solve`: the values that it tried, and its answers along the grid."""

from pathlib import Path

from haplopower.pages.drawing import Panel, draw_panels
from haplopower.pages.page import Picture, as_label, as_text
from haplopower.reporting.arrangement import arrange
from haplopower.reporting.naming import name_of
from haplopower.study.solved import Solved

_MOST_PANELS, _COLUMNS = 12, 3


def _methods(solved: Solved) -> list[str]:
    return [method.label for method in solved.record.scenarios[0].methods]


def draw_search(solved: Solved, path: Path) -> list[Picture]:
    """Where every fit failed there is no power to draw."""
    panels: dict[tuple[int, float], Panel] = {}
    x_label, y_label = as_label(solved.key).capitalize(), f"Power, {name_of(solved.test)}"
    for question in solved.questions:
        trials = [own for own in (*question.tried, question.checked) if own and own.row.failed_share < 1]
        if not trials:
            continue
        named = {key: value for key, value in solved.values(question.scenario).items() if value is not None}
        if len(solved.record.alpha) > 1:
            named["alpha"] = question.alpha
        title = ", ".join(f"{as_label(key)} = {as_text(value)}" for key, value in named.items())
        empty = Panel(title, x_label, y_label, reference=solved.power, joined=False)
        panel = panels.setdefault((question.scenario, question.alpha), empty)
        panel.series[solved.label(question)] = [(own.value, own.row) for own in trials]
        if question.found:
            panel.spans[solved.label(question)] = (question.found.lower, question.found.upper)
    shown = list(panels.values())[:_MOST_PANELS]
    if not shown:
        return []
    draw_panels(path, [shown[start : start + _COLUMNS] for start in range(0, len(shown), _COLUMNS)], _methods(solved))
    caption = (
        f"Power of the {name_of(solved.test)} at the values tried, with 95% Monte Carlo intervals. "
        "Each answer's interval is shaded."
    )
    if len(panels) > _MOST_PANELS:
        caption += f" Only the first {_MOST_PANELS} panels are drawn."
    return [Picture(path, caption)]


def draw_answers(solved: Solved, path: Path, aim: str) -> list[Picture]:
    """Along the other keys that vary, if those make curves."""
    shown = [(own, own.found, own.checked.row) for own in solved.questions if own.found and own.checked]
    values, methods = {own.scenario: solved.values(own.scenario) for own, *_ in shown}, _methods(solved)
    if len(values) < 2:
        return []
    layout = arrange(values, {number: number for number in values}, len(methods))
    if layout.kind != "curves" or len(layout.numbers) < len(values):
        return []
    titles = dict.fromkeys(map(layout.facet, layout.numbers))
    name = f"{as_label(solved.key).capitalize()} for {100 * solved.power:g}% power, {name_of(solved.test)}"
    rows = {
        alpha: {
            title: Panel(f"alpha = {alpha:g}, {title}".removesuffix(", "), layout.x_label, name) for title in titles
        }
        for alpha in dict.fromkeys(own.alpha for own, *_ in shown)
    }
    for question, found, row in shown:
        label, x = layout.spot(question.scenario, solved.label(question))
        point = row._replace(value=found.value, lower=found.lower, upper=found.upper)
        rows[question.alpha][layout.facet(question.scenario)].series.setdefault(label, []).append((x, point))
    draw_panels(path, [list(row.values()) for row in rows.values()], () if layout.colour else methods)
    lacking = " Questions without an answer are left out." if len(shown) < len(solved.questions) else ""
    return [Picture(path, f"{aim[0].upper()}{aim[1:]}. Bars are 95% Monte Carlo intervals.{lacking}")]
