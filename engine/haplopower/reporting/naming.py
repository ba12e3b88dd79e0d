"""What a test is called in a sentence, so that no power is quoted without it."""

from collections.abc import Iterable

from haplopower.methods.base import Outputs
from haplopower.pages.page import in_words
from haplopower.study.focus import INTERACTION, OVERALL

_NAMES = {OVERALL: "overall test of association", "additive": "test of the additive effect"}


def name_of(test: str) -> str:
    return _NAMES.get(test, f"test of {test}")


def full_name_of(test: str, outputs: Iterable[Outputs]) -> str:
    """As one method has it. If that fits an interaction, the name says with what, and that the overall test has it."""
    partners = [own.interaction for own in outputs if own.interaction]
    if not partners or test not in (OVERALL, INTERACTION):
        return name_of(test)
    partner = "between the regions" if partners[0] == "regions" else f"with {in_words(partners, 'or')}"
    if test == INTERACTION:
        return f"test of interaction {partner}"
    return f"{name_of(test)} (a joint test of the genetic effect and its interaction {partner})"


def subject(method: str, test: str, outputs: Iterable[Outputs], alpha: float) -> str:
    return f"In its {full_name_of(test, outputs)} at alpha = {alpha:g}, {method}"
