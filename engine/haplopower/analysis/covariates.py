"""Covariates as a regression takes them, and groups that are too small for it, as a mistyped label makes one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from haplopower.analysis.variables import Column, Trait, is_stray
from haplopower.errors import listing
from haplopower.files.labels import folded_label
from haplopower.genetics.data import had_event
from haplopower.numerics.arrays import Floats, Ints

_FEW = 4  # people, or fewer, whose group's effect is hardly known
_ALIKE = 0.7  # difflib's ratio, between a label and its misspelling


@dataclass(frozen=True)
class Group:
    value: float
    label: str
    members: Ints  # their rows in the genotype file


@dataclass(frozen=True)
class Covariate:
    column: Column
    values: Floats  # or group numbers
    labels: list[str] | None = None  # of the groups

    @property
    def name(self) -> str:
        return self.column.name

    def groups(self, chosen: Ints) -> list[Group]:
        """Among these people, in sorted order. Numbers have them too, if nearly everyone has one of two codes."""
        values = self.values[chosen]
        distinct, sizes = np.unique(values, return_counts=True)
        if self.labels is None and not is_stray(np.sort(sizes)[:-2].sum(), len(chosen)):
            return []
        return [Group(value, self._label(value), chosen[values == value]) for value in distinct.tolist()]

    def _label(self, value: float) -> str:
        return f"{value:g}" if self.labels is None else self.labels[int(value)]

    def reference(self, chosen: Ints) -> Group:
        """The group that the others are compared with: the first that is not too small."""
        groups = self.groups(chosen)
        return next((group for group in groups if not is_stray(len(group.members), len(chosen))), groups[0])

    def terms(self, chosen: Ints) -> list[tuple[str, Floats]]:
        """Its columns for these people. Each group among them but the reference gets one of 0 and 1."""
        values = self.values[chosen]
        if self.labels is None:
            return [(self.name, values)]
        reference = self.reference(chosen).value
        others = (value for value in np.unique(values).tolist() if value != reference)
        return [(f"{self.name}={self._label(value)}", (values == value).astype(float)) for value in others]

    def doubtful_groups(self, chosen: Ints) -> list[Group]:
        """Those that are probably mistakes, or else too small to estimate. The smallest come first."""
        groups = sorted(self.groups(chosen), key=lambda group: len(group.members))
        if self.labels is None:  # a 2 among 0s and 1s may be a count, but not an 11
            steps = np.diff(sorted(group.value for group in groups))
            if np.allclose(steps, steps[:1]):
                return []
        return [
            group
            for group in groups
            if is_stray(len(group.members), len(chosen))
            or (is_stray(len(group.members), len(chosen), _FEW) and self._meant(group, groups))
        ]

    def _meant(self, group: Group, groups: list[Group]) -> str | None:
        """The label of a much larger group, of which this one's is the start, a longer form or a misspelling."""
        own = folded_label(group.label)
        larger = {folded_label(other.label): other.label for other in groups if len(other.members) > 2 * _FEW}
        candidates = [label for label in larger if _without_digits(label) != _without_digits(own)]
        near = [label for label in candidates if label.startswith(own) or own.startswith(label)]
        near += get_close_matches(own, candidates, n=1, cutoff=_ALIKE)
        return larger[near[0]] if near and self.labels is not None else None

    def _described(self, group: Group, chosen: Ints) -> str:
        """Where its cells are, and how few it has."""
        sheet, rows = self.column.sheet, sorted(self.column.rows[member] for member in group.members)
        said = f'{sheet.place(rows[0], self.name)}: "{sheet.columns[self.column.number][rows[0]]}"'
        if len(rows) > 1:
            lines = "line" if len(rows) == 2 else "lines"
            said += f" (also on {lines} {listing((str(sheet.lines[row]) for row in rows[1:]), _FEW)})"
        kind = "value" if self.labels is None else "group"
        return f"{said} is the {kind} of {len(rows)} of the {len(chosen):,} people analysed"

    def refusal(self, groups: list[Group], chosen: Ints) -> str:
        """The message for its `doubtful_groups`."""
        said = f"{self._described(groups[0], chosen)}, too few to estimate its effect."
        if meant := self._meant(groups[0], self.groups(chosen)):
            said += f' Did you mean "{meant}"?'
        if len(groups) > 1:
            others = (
                f'"{own.label}" (line {self.column.sheet.lines[self.column.rows[own.members[0]]]})'
                for own in groups[1:]
            )
            said += f" Too few have {listing(others, 10)} as well."
        return (
            f"{said} Correct the cell, or merge the group with another. If it is right, give --small-groups keep, or "
            "--small-groups omit to leave those people out."
        )

    def warnings(self, chosen: Ints, trait: Trait) -> Iterator[str]:
        """Of the groups whose effects a fit of these people cannot tell."""
        for group in self.groups(chosen):
            size, values = len(group.members), trait.values[group.members]
            if size == 1 or is_stray(size, len(chosen), _FEW):
                consequence = (
                    "Check that it is right." if self.labels is None else "That is too few to tell its effect."
                )
                yield f"{self._described(group, chosen)}. {consequence}"
            elif self.labels is not None and trait.case is not None and np.ptp(values) == 0:
                kind = "cases" if values[0] else "controls"
                yield f"{self._described(group, chosen)}. All are {kind}, so it has no finite odds ratio."
            elif self.labels is not None and trait.event is not None and not had_event(values).any():
                yield f"{self._described(group, chosen)}. None has the event, so it has no finite hazard ratio."

    def reference_warnings(self, chosen: Ints, everyone: Ints) -> list[str]:
        """Where the `chosen` are not compared with the same group as `everyone` who can be analysed."""
        if self.labels is None:
            return []
        usual, own = self.reference(everyone), self.reference(chosen)
        if own.value == usual.value:
            return []
        who = "Too few have" if usual.value in self.values[chosen] else "Nobody has"
        return [f"{who} {self.name} = {usual.label}, so its groups are compared with {own.label}."]


def _without_digits(label: str) -> str:
    """Since site4 is no misspelling of site1."""
    return re.sub(r"\d", "", label)
