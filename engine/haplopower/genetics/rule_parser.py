"""Reading rules such as `3<0,1> + 2<0,0,1> * 4<0,0,1>^C`. Brackets and XOR are multiplied out to an OR of ANDs."""

import re
from collections.abc import Sequence
from typing import NoReturn

from haplopower.errors import InputError, suggestion
from haplopower.genetics.rules import MOST_MARKERS, Marker, Names, Rule

Terms = set[frozenset[Marker]]

_MOST_TERMS, _DEEPEST = 64, 20  # while multiplying out
_EXAMPLE = "a marker such as 3<0,1>"
_OPENING, _CLOSING = "[<\u2329\u3008\u27e8]", "[>\u232a\u3009\u27e9]"  # as typed, and as pasted from print


class _Parser:
    """By recursive descent. From the tightest, operators bind in the order: complement, *, XOR, +."""

    def __init__(self, text: str, names: Names | None) -> None:
        self.text, self.names = text, names
        self.start = self.end = 0  # of the last token looked for

    def take(self, pattern: str) -> str:
        self.start = self.end = len(self.text) - len(self.text[self.end :].lstrip())
        match = re.compile(pattern, re.IGNORECASE).match(self.text, self.start)
        self.end = match.end() if match else self.start
        return match.group() if match else ""

    def fail(self, problem: str, at: int | None = None) -> NoReturn:
        at = self.start if at is None else at
        rest = " ".join(self.text[at : at + 20].split())
        raise InputError((f'at character {at + 1} ("{rest}"), ' if rest else "at the end, ") + problem)

    def both(self, left: Terms, right: Terms) -> Terms:
        if len(left) * len(right) > _MOST_TERMS:
            self.fail(f"the rule grows past {MOST_MARKERS} markers when multiplied out. Shorten it.")
        terms = {a | b for a in left for b in right if not any(~marker in b for marker in a)}
        return {term for term in terms if not any(other < term for other in terms)}

    def negated(self, terms: Terms) -> Terms:
        product: Terms = {frozenset()}
        for term in sorted(terms, key=sorted):
            product = self.both(product, {frozenset([~marker]) for marker in term})
        return product

    def sum(self, depth: int) -> Terms:
        terms = self.exclusive(depth)
        while self.take(r"\+|or(?![a-z])"):
            terms |= self.exclusive(depth)
        return terms

    def exclusive(self, depth: int) -> Terms:
        terms = self.product(depth)
        while self.take("xor"):
            other = self.product(depth)
            terms = self.both(terms, self.negated(other)) | self.both(self.negated(terms), other)
        return terms

    def product(self, depth: int) -> Terms:
        terms = self.factor(depth)
        while self.take(r"\*|and"):
            terms = self.both(terms, self.factor(depth))
        return terms

    def factor(self, depth: int) -> Terms:
        complement = bool(self.take("[!~]|not"))
        if self.take(r"\("):
            if depth == _DEEPEST:
                self.fail(f"brackets are more than {_DEEPEST} deep. Remove some.")
            terms = self.sum(depth + 1)
            if not self.take(r"\)"):
                self.fail("expected +, *, XOR or a closing bracket.")
        else:
            terms = {frozenset([self.marker()])}
        return self.negated(terms) if complement != bool(self.take(r"\^c")) else terms

    def marker(self) -> Marker:
        digits, at = self.take("[0-9]{1,9}"), self.start
        if not digits:
            self.fail(f"expected {_EXAMPLE}.")
        region = int(digits)
        if self.names is not None and region not in self.names:
            self.fail(f"there is no region {region}; they count from 0 to {len(self.names) - 1}.")
        if self.names is not None and self.take("{"):
            flags = self.named_flags(self.names[region])
        elif self.take(_OPENING):
            flags = self.flags()
        else:
            self.fail(f"expected < after the region's number, as in {_EXAMPLE}.")
        if all(flags) or not any(flags):
            self.fail(f"the marker is true of {'everyone' if any(flags) else 'nobody'}. It needs a 0 and a 1.", at)
        if self.names is not None and len(flags) > len(self.names[region]):
            self.fail(f"region {region} has {len(self.names[region])} haplotypes. Give one digit for each.", at)
        return Marker(region, tuple(flags))

    def flags(self) -> list[bool]:
        flags: list[bool] = []
        while not flags or self.take(","):
            if not (digit := self.take("[01]")):
                self.fail("expected 0 or 1, one for each haplotype of the region.")
            flags.append(digit == "1")
        if not self.take(_CLOSING):
            self.fail("expected a comma, or > to close the marker.")
        return flags

    def named_flags(self, names: Sequence[str]) -> list[bool]:
        inverted, listed = bool(self.take(r"not\s")), set[str]()
        while not listed or self.take(","):
            if (name := self.take(r"[^,}\s]+")) not in names:
                self.fail(f"expected a haplotype of the region. {suggestion(name, names)}")
            listed.add(name)
        if not self.take("}"):
            self.fail("expected a comma, or } to close the marker.")
        return [(name in listed) != inverted for name in names]


def parse_rule(text: str, names: Names | None = None) -> Rule:
    """With the `names` of every region's haplotypes, markers may also be written 2{ACG,TTA} or 2{not ACG}."""
    parser = _Parser(text, names)
    rule = Rule.of(parser.sum(0))
    if parser.take(r"\S"):
        parser.fail("expected +, * or XOR between markers.")
    if not rule.terms or not all(rule.terms):
        raise InputError("the rule is the same for everyone, since a marker meets its own complement. Change one.")
    if len(rule.markers) > MOST_MARKERS:
        raise InputError(
            f"as an OR of ANDs the rule has {len(rule.markers)} markers, and the limit is {MOST_MARKERS}. Shorten it."
        )
    return rule
