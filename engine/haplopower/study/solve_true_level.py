"""Solving again where a level is inflated: for the value at which size-adjusted power reaches the target.

The cut-off may move with the key, so each of the search's final points has a null twin of its own. Its cheap trials,
which only steer it, borrow the last cut-off.
"""

from dataclasses import replace
from pathlib import Path

from haplopower.study.record import cell_name
from haplopower.study.rows import size_adjusted
from haplopower.study.runner import Runner
from haplopower.study.search import Trial
from haplopower.study.solved import NO_CUT_OFF, Found, Question, Tried
from haplopower.study.steps import Asked, Step, Steps
from haplopower.study.summariser import Summariser
from haplopower.study.true_level import TrueLevel

_FOLDER = "true-level"
_NOISE = 2.0  # the usual error of a size-adjusted power, over that of a plain one


class TrueLevelSolver:
    def __init__(self, steps: Steps, power: float, runner: Runner, folder: Path) -> None:
        self.steps, self.power, self.runner, self.folder = steps, power, runner, folder
        self._starts: list[tuple[Question, float]] = []
        # By the id of a question at the true level:
        self._tests: dict[int, str] = {}
        self._levels: dict[int, TrueLevel] = {}

    def _place_cut_off(self, step: Step, asked: Asked, summariser: Summariser) -> bool:
        """From the twin at this value. If that gives none, the question ends."""
        question = asked.question
        levels = summariser.true_levels(*step.place(asked), self._tests[id(question)])
        level = levels.get(question.alpha, "no fit gave a p-value under the null")
        if isinstance(level, str):
            question.status, question.found, question.obstacle = NO_CUT_OFF, None, level
            return False
        self._levels[id(question)] = level
        return True

    def add(self, check: Step, asked: Asked, summariser: Summariser) -> None:
        """A question whose level proved inflated in this check of its answer."""
        plain = asked.question
        plain.at_true_level = question = Question(plain.scenario, plain.method, plain.alpha, plain.scales_a_list)
        self._tests[id(question)] = plain.check.test
        if self._place_cut_off(check, asked._replace(question=question), summariser):
            self._starts.append((question, self.steps.axes[question.scenario].distance(asked.value)))

    def _tried(self, step: Step, asked: Asked, summariser: Summariser) -> Tried | None:
        question, test, cell = asked.question, self._tests[id(asked.question)], step.cell(asked)
        question.replicates += asked.replicates
        if asked.with_twin:
            scenario, method = step.place(asked)
            counts = step.store.record.counts
            question.replicates += sum(
                counts.get(cell_name(key, method.key), 0) for key in (scenario.null_key, method.tilted)
            )
            if not self._place_cut_off(step, asked, summariser):
                return None
        if test not in cell.tests:  # a user's method, whose every fit failed
            question.status, question.found, question.obstacle = NO_CUT_OFF, None, "no fit gave a p-value"
            return None
        row = size_adjusted(test, question.alpha, cell.p_values(test), self._levels[id(question)])
        return Tried(asked.value, row, "")

    def _run(self, asked: list[Asked], name: str) -> list[Tried | None]:
        asked = [own._replace(with_twin=own.replicates == self.steps.top.count) for own in asked]
        with self.steps.run(asked, self.runner, self.folder / f"{_FOLDER}-{name}", f"true level, step {name}") as step:
            summariser = Summariser(step.store)
            return [self._tried(step, own, summariser) for own in asked]

    def _attempt(self, number: int, asked: list[list[Asked]]) -> list[list[Trial] | None]:
        """Two final points go in two steps, lest they share a twin: the interval takes them for independent."""
        trials: dict[int, list[Trial]] = {id(own[0].question): [] for own in asked}
        for position, letter in enumerate("ab"):
            part = [own[position] for own in asked if len(own) > position and not own[0].question.obstacle]
            for own, tried in zip(part, self._run(part, f"{number}{letter}") if part else [], strict=True):
                if tried:
                    trials[id(own.question)].append(self.steps.trial(own.value, own.question, tried.row))
                    if own.replicates == self.steps.top.count:
                        own.question.tried.append(tried)
        return [None if own[0].question.obstacle else trials[id(own[0].question)] for own in asked]

    def solve(self) -> None:
        self.steps.search(self._starts, self.power, self._attempt, _NOISE)
        answers = [Asked(own, own.found.value, self.steps.top.count) for own, _ in self._starts if own.found]
        for (question, *_), tried in zip(answers, self._run(answers, "check") if answers else [], strict=True):
            if tried:
                level = self._levels[id(question)]
                question.checked = replace(tried, cut_off=Found(level.cut_off.p, level.strict.p, level.lenient.p))
                question.settle(self.power)
