"""The figures of `solve`: the values that it tried, and its answers along the grid."""

from pathlib import Path

from haplopower.reporting.arrangement import arrange
from haplopower.reporting.drawing import Panel, draw_panels
from haplopower.reporting.page import Picture, as_label, as_text
from haplopower.study.solve import Solution, Solver

_MOST_PANELS = 12


def draw_search(solver: Solver, solutions: list[Solution], path: Path) -> list[Picture]:
    panels: dict[tuple[int, float], Panel] = {}
    for question, solution in zip(solver.questions, solutions, strict=True):
        if question.tried:
            named = solver.bases[question.scenario] | ({"alpha": question.alpha} if len(solver.top.alpha) > 1 else {})
            title = ", ".join(f"{as_label(key)} = {as_text(value)}" for key, value in named.items())
            empty = Panel(title, as_label(solver.key).capitalize(), "Power", reference=solver.power, joined=False)
            panel = panels.setdefault((question.scenario, question.alpha), empty)
            check = [(solution.value, question.checked["power"])] if "power" in question.checked else []
            panel.series[solution.method] = [*question.tried, *check]
            if solution.lower is not None and solution.upper is not None:
                panel.spans[solution.method] = (solution.lower, solution.upper)
    shown = list(panels.values())[:_MOST_PANELS]
    if not shown:
        return []
    methods = list(dict.fromkeys(own.method for own in solutions))
    draw_panels(path, [shown[start : start + 3] for start in range(0, len(shown), 3)], methods)
    more = f" Only the first {_MOST_PANELS} panels are drawn." * (len(panels) > _MOST_PANELS)
    return [Picture(path, f"The values tried, with 95% Monte Carlo intervals. Each answer's interval is shaded.{more}")]


def draw_answers(solver: Solver, solutions: list[Solution], path: Path, aim: str) -> list[Picture]:
    """Along the other keys that vary, if those make curves."""
    shown = [pair for pair in zip(solver.questions, solutions, strict=True) if "power" in pair[0].checked]
    scenarios, methods = solver.start.record.scenarios, list(dict.fromkeys(own.method for own in solutions))
    values = {
        number: {key: value for key, value in scenarios[number].values.items() if key != solver.key}
        for number in (question.scenario for question, _ in shown)
    }
    if len(values) < 2:
        return []
    layout = arrange(values, {number: number for number in values}, len(methods))
    if layout.kind != "curves" or len(layout.numbers) < len(values):
        return []
    titles, name = dict.fromkeys(map(layout.facet, layout.numbers)), as_label(solver.key).capitalize()
    name += f" for {100 * solver.power:g}% power"
    rows = {
        alpha: {title: Panel(title, layout.x_label, f"{name} at alpha = {alpha:g}") for title in titles}
        for alpha in dict.fromkeys(own.alpha for _, own in shown)
    }
    for question, own in shown:
        label, x = layout.spot(question.scenario, own.method)
        point = question.checked["power"]._replace(value=own.value, lower=own.lower, upper=own.upper)
        rows[own.alpha][layout.facet(question.scenario)].series.setdefault(label, []).append((x, point))
    draw_panels(path, [list(row.values()) for row in rows.values()], () if layout.colour else methods)
    lacking = " Questions without an answer are left out." * (len(shown) < len(solutions))
    return [Picture(path, f"{aim[0].upper()}{aim[1:]}. Bars are 95% Monte Carlo intervals.{lacking}")]
