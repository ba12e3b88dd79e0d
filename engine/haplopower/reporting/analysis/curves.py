"""Kaplan and Meier's curves as tables."""

from haplopower.analysis.curves import Curves
from haplopower.methods.showing import Rows, text
from haplopower.pages.page import TextTable, joined

UNADJUSTED = "They do not allow for the covariates, or for any pick."


def curve_table(curves: Curves) -> TextTable:
    rows = []
    for arm, groups in curves.arms.items():
        for label, curve in groups.items():
            median = "not reached" if curve.median is None else text(curve.median)
            name = ", ".join(filter(None, [arm, label]))
            rows.append([name, f"{curve.at_risk[0]:,}", f"{curve.events.sum():,}", median])
    note = joined("The medians are Kaplan and Meier's.", UNADJUSTED, curves.note)
    return TextTable(f"Events {curves.title}", ["", "people", "events", "median time"], rows, [note])


def curve_rows(curves: Curves) -> Rows:
    """One for each group and distinct time."""
    names = ("time", "at_risk", "events", "censored", "survival")
    return [
        {"by": curves.by, "arm": arm or None, "group": label} | dict(zip(names, values, strict=True))
        for arm, groups in curves.arms.items()
        for label, curve in groups.items()
        for values in zip(*(column.tolist() for column in (*curve, curve.survival)), strict=True)
    ]
