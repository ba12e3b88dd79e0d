"""The figures of `solve`: the values that it tried, and its answers along the grid."""

from pathlib import Path

from haplopower.pages.drawing import Panel, draw_panels
from haplopower.pages.page import BARS_NOTE, Picture, as_label, capitalised, in_words, joined
from haplopower.reporting.arrangement import Mark, arrange_marks, option_remarks
from haplopower.reporting.naming import heading, name_of
from haplopower.reporting.solution_words import Words
from haplopower.study.rows import Row

_MOST_PANELS, _COLUMNS = 12, 3


def draw_search(words: Words, path: Path) -> list[Picture]:
    """Where every fit failed there is no power to draw."""
    solved, panels = words.solved, dict[tuple[int, float], Panel]()
    x_label, y_label = capitalised(as_label(solved.key)), f"Power, {name_of(solved.test)}"
    labelled = [(own, solved.method(own).full_label) for own in solved.questions]
    labelled += [(own.at_true_level, f"{label}, at the true level") for own, label in labelled if own.at_true_level]
    for question, label in labelled:
        trials = [own for own in (*question.tried, question.checked) if own and own.row.failed_share < 1]
        if not trials:
            continue
        level = {"alpha": question.alpha} if len(solved.record.alpha) > 1 else {}
        title = heading(words.named[question.scenario] | level)
        empty = Panel[Row](title, x_label, y_label, reference=solved.power, joined=False)
        panel = panels.setdefault((question.scenario, question.alpha), empty)
        panel.series[label] = [(own.value, own.row) for own in trials]
        if question.found:
            panel.spans[label] = (question.found.lower, question.found.upper)
    shown = list(panels.values())[:_MOST_PANELS]
    if not shown:
        return []
    rows = [shown[start : start + _COLUMNS] for start in range(0, len(shown), _COLUMNS)]
    draw_panels(path, rows, list(dict.fromkeys(label for _, label in labelled)))
    caption = (
        f"Power of the {name_of(solved.test)} at the values tried, with 95% Monte Carlo intervals. "
        "Each answer's interval is shaded."
    )
    if len(panels) > _MOST_PANELS:
        caption += f" Only the first {_MOST_PANELS} panels are drawn."
    return [Picture(path, caption)]


def draw_answers(words: Words, path: Path) -> list[Picture]:
    """Along the other keys that vary, if those make curves."""
    solved = words.solved
    fair = [own.at_true_level or own for own in solved.questions]
    shown = [(own, own.found, own.checked.row) for own in fair if own.found and own.checked]
    if not shown:
        return []
    marks = [Mark(own.scenario, solved.method(own), (own.scenario, own.method)) for own, *_ in shown]
    layout = arrange_marks(marks, words.named)
    places = [layout.places(mark.scenario, mark.method) for mark in marks]
    if layout.kind != "curves" or not layout.axes or len(layout.numbers) < len(set().union(*places)):
        return []
    titles = dict.fromkeys(map(layout.facet, layout.numbers))
    name = f"{capitalised(as_label(solved.key))} for {100 * solved.power:g}% power, {name_of(solved.test)}"
    rows = {
        alpha: {
            title: Panel[Row](f"alpha = {alpha:g}, {title}".removesuffix(", "), layout.x_label, name)
            for title in titles
        }
        for alpha in dict.fromkeys(own.alpha for own, *_ in shown)
    }
    for (question, found, row), numbers in zip(shown, places, strict=True):
        point = row._replace(value=found.value, lower=found.lower, upper=found.upper)
        for number in numbers:
            label, x = layout.spot(number, layout.series(solved.method(question)))
            rows[question.alpha][layout.facet(number)].series.setdefault(label, []).append((x, point))
    methods = list(dict.fromkeys(map(layout.series, solved.record.methods)))
    draw_panels(path, [list(row.values()) for row in rows.values()], () if layout.colour else methods)
    lacking = "Questions without an answer are left out." if len(shown) < len(solved.questions) else ""
    inflated = in_words(solved.method(own).full_label for own in solved.questions if own.at_true_level)
    held = f"Where the type I error of {inflated} is inflated, its answer is at the true level." if inflated else ""
    remarks = option_remarks(layout, [mark.method for mark in marks])
    return [Picture(path, joined(f"{capitalised(words.aim)}.", BARS_NOTE, *remarks, held, lacking))]
