"""Keeping freed memory for the next batch, collecting garbage, and telling the user that the memory ran out."""

import errno
import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

_KEPT_BYTES = 31 << 20  # just under the most that glibc adapts to
_ADVICE = "What was stored is kept. Use fewer --jobs, smaller data sets, or a machine with more memory."
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # of garbage; Python's own choice is 700 to 2,000


class OutOfMemory(MemoryError):
    """With a message for the user. NumPy, Arrow, Numba and Python each have their own, or none."""


@cache
def keep_freed_pages() -> None:
    """glibc hands freed memory back to the system, unless it has freed a block half as large. So have it free one.

    Otherwise each batch's arrays are fresh pages, which takes a tenth of a quick study's time. These are never touched.
    """
    with suppress(MemoryError):
        bytes(_KEPT_BYTES)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """For work that makes millions of lasting objects, such as importing, planning or compiling."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def explaining_memory() -> Iterator[None]:
    try:
        yield
    except OutOfMemory:
        raise
    except (MemoryError, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.ENOMEM:
            raise
        detail = f" ({str(error).rstrip('.')})" if str(error) else ""
        raise OutOfMemory(f"the memory ran out{detail}. {_ADVICE}") from error
