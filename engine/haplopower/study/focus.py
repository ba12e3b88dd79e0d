"""Which tests a study is about."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from haplopower.errors import InputError, suggestion
from haplopower.methods.base import Outputs, Test
from haplopower.settings import shown
from haplopower.study.record import Record

OVERALL, INTERACTION = "association", "interaction"


def spelled(name: str, tests: Iterable[str]) -> str | None:
    """The one of `tests` that has this name in any letter case; the very name, if several have."""
    alike = [test for test in tests if test.casefold() == name.casefold()]
    return name if name in alike else next(iter(alike), None)


def declares_its_tests(outputs: Outputs) -> bool:
    """A user's method does not: only its fits show what it tests."""
    return outputs.interaction is not None


def tests_with(outputs: Outputs, found: Iterable[str]) -> dict[str, Test]:
    """The declared tests, then those that only the fits showed."""
    return outputs.tests | {name: Test(plotted=not outputs.tests) for name in found if name not in outputs.tests}


def _declared(record: Record) -> list[str]:
    return list(dict.fromkeys(name for outputs in record.outputs for name in outputs.tests))


def _named(record: Record) -> str | None:
    """The study's `test`, as its methods spell it."""
    if record.study.get("test") is None:
        return None
    name = record.study["test"].strip()
    return spelled(name, [*_declared(record), OVERALL, INTERACTION]) or name


def chosen_test(record: Record) -> str:
    return _named(record) or OVERALL


def require_test(record: Record) -> None:
    """Refuse a `test` that no method of the study can have."""
    name, declared = _named(record), _declared(record)
    if name is None or name in declared:
        return
    if not name:
        raise InputError(f"test = {shown(name)} names no test. {suggestion(name, declared)}")
    if all(map(declares_its_tests, record.outputs)):
        advice = suggestion(name, declared)
        if name.casefold() == INTERACTION:
            advice = f"A method has it once it is given the option interaction. {advice}"
        raise InputError(f"no method of the study has the test {name}. {advice}")


@dataclass(frozen=True)
class Focus:
    named: str | None  # by the study's `test`
    has_interaction: bool  # in the truth, or in what a method fits

    @classmethod
    def of(cls, record: Record) -> Self:
        is_true = any(scenario.truth.interaction for scenario in record.scenarios)
        return cls(_named(record), is_true or any(outputs.interaction for outputs in record.outputs))

    @property
    def names(self) -> list[str]:
        """The tests to lead with, the chosen one first."""
        chosen = self.named or OVERALL
        return list(dict.fromkeys([chosen, OVERALL, INTERACTION])) if self.has_interaction else [chosen]

    def find(self, name: str, tests: Mapping[str, Test]) -> str | None:
        """One of `names` among a method's tests.

        Where the study names none, a method without an overall test answers with the first that it draws attention to.
        """
        found = spelled(name, tests)
        if found is None and name == OVERALL and self.named is None:
            return next((own for own, test in tests.items() if test.plotted), None)
        return found

    def leading(self, tests: Mapping[str, Test]) -> list[str]:
        """All of `names` that a method has."""
        return list(dict.fromkeys(filter(None, (self.find(name, tests) for name in self.names))))
