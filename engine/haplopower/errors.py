"""The one error that users' input raises, and help with wording it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user can put right. The message names the place, the value and the remedy."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` before each line of an InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError("\n".join(f"{place}: {line}" for line in str(error).splitlines())) from None


def listing(names: Iterable[str], most: int = 20) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of `known`, or lists them if none is near."""
    by_folded = {name.casefold(): name for name in known}
    near = get_close_matches(str(word).casefold(), by_folded, n=1, cutoff=0.65)
    if near:
        return f"Did you mean {by_folded[near[0]]}?"
    return f"Choose from: {listing(by_folded.values())}." if by_folded else "Remove it."
